#include "delivery/dispatcher.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "delivery/erased_deliveries.hpp"
#include "delivery/lane/payloads.hpp"
#include "store/tables/progress.hpp"
#include "store/tables/sealed_secrets.hpp"

namespace outboxd {
namespace {

constexpr Duration relay_retry_interval = 250ms;

/// Keeps at hand the entries that some lane is about to send.
FanOut fan_out_and_keep(Database& database, Lanes& lanes, Seq after, Seq last) {
  const auto loads_soon = [&](std::size_t index) {
    return Payloads::of(lanes[index].destination()).loads_entries() && lanes[index].pace().paused().empty();
  };
  return fan_out(database, lanes.intakes(), after, last, [&](Entry&& entry, const std::vector<std::size_t>& takers) {
    if (std::ranges::any_of(takers, loads_soon)) lanes.recent().keep(std::make_shared<const Entry>(std::move(entry)));
  });
}

}  // namespace

template <typename Work>
auto Dispatcher::locked(const Work& work) {
  const Lock lock(mutex_, turnstile_);
  try {
    return work(lanes_, keeper_);
  } catch (const QueueFailure& failure) {
    close_queue(failure);
    throw;
  }
}

template <typename Work>
auto Dispatcher::with_queue(const Work& work) {
  open_queue(Opening::now);
  return locked([&](Lanes& lanes, QueueKeeper& keeper) {
    Queue& queue = keeper.queue();
    bell().ring();
    return work(lanes, queue);
  });
}

Dispatcher::Dispatcher(Store& store, const Kinds& kinds, Random& random, DispatchSettings settings)
    : store_(store),
      random_(random),
      opener_(store, settings.queue_env),
      keeper_(store.clock()),
      lanes_(store, random, *inbox_, settings.sequential) {
  {
    const auto database = store.readers().for_api();
    for (const StoredDestination& sealed : load_destinations(*database)) {
      const StoredDestination stored = open_secrets(sealed, store.keys());
      Destination destination = Destination::read(stored.name, stored.spec.view(), kinds);
      destination.id = stored.id;
      destination.from_file = stored.from_file;
      destination.retiring = stored.retiring;
      auto notes = std::make_shared<Notes>();
      load_notes(*database, stored.id, *notes);
      lanes_.add(std::make_shared<Intake>(std::move(destination), load_filters(*database, stored.id)),
                 std::move(notes));
    }
    for (const auto& [id, count] : count_dead_letters(*database)) {
      if (Lane* lane = lanes_.find(id)) lane->count_dead_letters(count, 0);
    }
  }
  open_queue(Opening::now);
  // Whether the queue matches is not known yet, and writes will not wait to find out.
  if (!keeper_.is_open()) store.writer().skip_seqs();
  store.writer().on_append([inbox = inbox_] { inbox->bell().ring(); });
}

Dispatcher::~Dispatcher() = default;

Duration Dispatcher::step() {
  {
    const Lock lock(mutex_, turnstile_);
    const Instant now = store_.clock().now();
    try {
      if (keeper_.is_open()) return std::max(0ms, work(now) - now);
    } catch (const QueueFailure& failure) {
      close_queue(failure);
    }
  }
  open_queue(Opening::when_due);
  const Lock lock(mutex_, turnstile_);
  if (keeper_.is_open()) return 0ms;
  return keeper_.holds_failed() ? relay_retry_interval : std::max(0ms, keeper_.try_again_at() - store_.clock().now());
}

Instant Dispatcher::work(Instant now) {
  lanes_.land(now);
  Instant due = never;
  try {
    if (relay_some()) due = now;
  } catch (const QueueFailure&) {
    throw;
  } catch (const Problem& problem) {
    if (!problem.is(code::overloaded)) log::error("The relay cannot read the outbox: {}", problem.what());
    due = now + relay_retry_interval;
  }
  if (!stopping_ && !keeper_.trouble()) due = std::min(due, lanes_.launch(now));
  if (stopping_) all_landed_.notify_all();

  Queue& queue = keeper_.queue();
  lanes_.journal_notes();
  queue.write_out_lingering();
  // Requests leave before the queue is written: at worst a kill repeats them.
  queue.commit();
  return std::min({due, lanes_.next_deadline(), watches_.review(lanes_, queue.cursor(), now)});
}

bool Dispatcher::relay_some() {
  Queue& queue = keeper_.queue();
  // The fence is read second: a commit that is seen here has set its fence already.
  Seq last = store_.writer().last_seq();
  last = std::min(last, fence_.load());
  if (queue.cursor() >= last) return false;

  FanOut stretch = fan_out_and_keep(*store_.readers().for_lanes(), lanes_, queue.cursor(), last);
  for (std::size_t index = 0; index < lanes_.size(); ++index) lanes_[index].owe(std::move(stretch.owed[index]));
  queue.set_cursor(stretch.reached);
  return stretch.reached < last;
}

void Dispatcher::shut_down(Duration grace) {
  const Lock lock(mutex_, turnstile_);
  stopping_ = true;
  watches_.give_up();
  all_landed_.wait_for(mutex_, grace, [this]() REQUIRES(mutex_) { return !lanes_.has_flights(); });
  for (const auto& lane : lanes_) lane->abandon();
}

void Dispatcher::open_queue(Opening when) {
  const Lock opening(opening_mutex_);
  // Closing a queue waits for its files, so the one that failed is destroyed outside the lock.
  locked([](Lanes& /*lanes*/, QueueKeeper& keeper) { return keeper.take_failed(); });
  Intakes intakes;
  bool damaged = false;
  {
    const Lock lock(mutex_, turnstile_);
    if (keeper_.is_open() || keeper_.holds_failed()) return;
    if (when == Opening::when_due && store_.clock().now() < keeper_.try_again_at()) return;
    intakes = lanes_.intakes();
    damaged = keeper_.is_damaged();
  }
  OpenedQueue opened;
  std::exception_ptr failure;
  try {
    opened = opener_.open(intakes, damaged);
  } catch (const Problem&) {
    failure = std::current_exception();
  }
  const Lock lock(mutex_, turnstile_);
  try {
    if (failure) std::rethrow_exception(failure);
    keeper_.open(opened.queue);
    lanes_.attach(opened);
    opened.queue->commit();
    bell().ring();
  } catch (const Problem& problem) {
    close_queue(problem);
  }
}

void Dispatcher::close_queue(const Problem& problem) {
  const auto* failure = dynamic_cast<const QueueFailure*>(&problem);
  lanes_.detach();
  watches_.give_up();
  keeper_.close(problem, failure != nullptr && failure->damaged);
  if (problem.is(code::disk_full)) store_.disk().release_ballast();
  all_landed_.notify_all();
  bell().ring();
}

DispatchState Dispatcher::state() {
  const Lock lock(mutex_, turnstile_);
  DispatchState state{.cursor = keeper_.cursor(), .trouble = keeper_.trouble(), .waiters = watches_.size()};
  try {
    if (keeper_.is_open()) state.queue_bytes = keeper_.queue().bytes_on_disk();
    for (const auto& lane : lanes_) state.lanes.push_back(lane->state(store_.clock().now()));
  } catch (const QueueFailure& failure) {
    close_queue(failure);
    throw;
  }
  return state;
}

std::optional<LaneState> Dispatcher::find_lane(std::string_view name) {
  return locked([&](Lanes& lanes, QueueKeeper& /*keeper*/) {
    const Lane* lane = lanes.find(name);
    return lane != nullptr ? std::optional(lane->state(store_.clock().now())) : std::nullopt;
  });
}

LaneState Dispatcher::lane(std::string_view name) {
  return locked([&](Lanes& lanes, QueueKeeper& /*keeper*/) { return lanes.named(name).state(store_.clock().now()); });
}

std::vector<LaneState> Dispatcher::mirror_lanes() {
  return locked([&](Lanes& lanes, QueueKeeper& /*keeper*/) {
    std::vector<LaneState> indexes;
    for (const auto& lane : lanes) {
      if (lane->target()->sink->mirror() != nullptr) indexes.push_back(lane->state(store_.clock().now()));
    }
    return indexes;
  });
}

std::optional<Seq> Dispatcher::cursor_unless_troubled() {
  const Lock lock(mutex_, turnstile_);
  return keeper_.trouble() ? std::nullopt : std::optional(keeper_.cursor());
}

std::vector<Sighting> Dispatcher::sight_event(const Entry& entry, const Repeats& repeats) {
  return with_queue(
      [&](Lanes& lanes, Queue& queue) { return outboxd::sight_event(lanes, queue, store_.clock(), entry, repeats); });
}

std::vector<Attempt> Dispatcher::attempts_at(Seq entry, DestinationId id) {
  return with_queue([&](Lanes& /*lanes*/, Queue& queue) { return queue.attempts().list(entry, id); });
}

std::vector<OwedDelivery> Dispatcher::list_owed(const OwedQuery& query) {
  return with_queue([&](Lanes& lanes, Queue& /*queue*/) { return outboxd::list_owed(lanes, store_.clock(), query); });
}

std::vector<Seq> Dispatcher::settled_among(std::vector<Seq> entries) {
  return with_queue(
      [&](Lanes& lanes, Queue& queue) { return outboxd::settled_among(lanes, queue.cursor(), std::move(entries)); });
}

bool Dispatcher::await_deliveries(std::vector<Awaited> awaited, Duration patience) {
  std::future<bool> met;
  {
    const Lock lock(mutex_, turnstile_);
    if (stopping_ || !keeper_.is_open()) return false;
    for (const Awaited& each : awaited) {
      if (Lane* lane = lanes_.find(each.destination)) lane->stop_filling();
    }
    // Box time is rounded down to the millisecond, and a wait must not end early.
    met = watches_.add(std::move(awaited), store_.clock().now() + patience + 1ms);
  }
  bell().ring();
  return met.get();
}

std::shared_ptr<const Queue> Dispatcher::pin_queue() {
  open_queue(Opening::now);
  const Lock lock(mutex_, turnstile_);
  return keeper_.pin();
}

void Dispatcher::lift_fence() {
  const Lock lock(mutex_, turnstile_);
  fence_ = seq_max;
  fence_lifted_.notify_all();
  bell().ring();
}

void Dispatcher::catch_up(Seq goal) {
  open_queue(Opening::now);
  for (bool behind = true; behind; bell().ring()) {
    const Lock lock(mutex_, turnstile_);
    fence_lifted_.wait(mutex_, [&] { return fence_ >= goal; });
    try {
      relay_some();
      keeper_.queue().write_out_lingering();
      keeper_.queue().commit();
    } catch (const QueueFailure& failure) {
      close_queue(failure);
      throw;
    }
    behind = keeper_.cursor() < goal;
  }
}

void Dispatcher::add_lane(std::shared_ptr<const Intake> intake, Seq from) {
  locked([&](Lanes& lanes, QueueKeeper& keeper) {
    Lane& lane = lanes.add(std::move(intake), std::make_shared<Notes>());
    if (keeper.is_open()) lane.attach(keeper.queue(), {lane.id(), from});
  });
}

void Dispatcher::reconfigure_lane(std::shared_ptr<const Intake> intake, bool reconcile) {
  locked([&](Lanes& lanes, QueueKeeper& /*keeper*/) {
    Lane& lane = lanes.named(intake->destination().name);
    // A write under the old filter could land after the reconcile has listed the mirror, and then stay for good.
    if (reconcile) lane.abandon();
    lane.reconfigure(std::move(intake));
    if (reconcile) lane.ask_for_reconcile();
  });
}

void Dispatcher::remove_lane(DestinationId id) {
  locked([&](Lanes& lanes, QueueKeeper& keeper) {
    const Lane* lane = lanes.find(id);
    if (lane == nullptr) return;
    const auto target = lane->target();
    lanes.remove(*lane);
    target->sink->forget();
    if (keeper.is_open()) keeper.queue().drop_backlog(id);
  });
  bell().ring();
}

void Dispatcher::set_paused(DestinationId id, std::string reason) {
  with_queue([&](Lanes& lanes, Queue& /*queue*/) {
    if (Lane* lane = lanes.find(id)) lane->set_paused(std::move(reason));
  });
}

std::shared_ptr<void> Dispatcher::suspend(DestinationId id) {
  const Lock lock(mutex_, turnstile_);
  if (Lane* lane = lanes_.find(id)) lane->suspend();
  return {nullptr, [this, id](void* /*nothing*/) {
            const Lock again(mutex_, turnstile_);
            if (Lane* lane = lanes_.find(id)) lane->unsuspend();
            bell().ring();
          }};
}

void Dispatcher::end_waits(DestinationId id) {
  with_queue([&](Lanes& lanes, Queue& /*queue*/) {
    if (Lane* lane = lanes.find(id)) lane->end_waits();
  });
}

std::int64_t Dispatcher::discard_entries(DestinationId id, const std::vector<Seq>& entries, bool dry_run) {
  return with_queue([&](Lanes& lanes, Queue& queue) {
    Lane* lane = lanes.find(id);
    return lane != nullptr ? outboxd::discard_entries(*lane, queue, entries, dry_run) : 0;
  });
}

bool Dispatcher::step_discard(DestinationId id, SpanDiscard& discard) {
  return with_queue([&](Lanes& lanes, Queue& queue) {
    Lane* lane = lanes.find(id);
    return lane != nullptr && discard.step(*lane, queue);
  });
}

Sink::Cancel Dispatcher::begin_test(Sink& sink, std::shared_ptr<const Event> event, Sink::Done done) {
  const Lock lock(mutex_, turnstile_);
  return sink.test(std::move(event), std::move(done));
}

void Dispatcher::end_test(DestinationId id, const Sink::Cancel& cancel, bool succeeded) {
  const Lock lock(mutex_, turnstile_);
  if (cancel) cancel();
  if (Lane* lane = lanes_.find(id); lane != nullptr && succeeded) lane->note_success();
  bell().ring();
}

void Dispatcher::ask_for_reconcile(DestinationId id) {
  const Lock lock(mutex_, turnstile_);
  if (Lane* lane = lanes_.find(id)) lane->ask_for_reconcile();
}

void Dispatcher::finish_reconcile(const ConfiguredSink& compared, const std::string& need) {
  const Lock lock(mutex_, turnstile_);
  Lane* lane = lanes_.find(compared.destination.id);
  if (lane != nullptr && lane->target().get() == &compared) lane->finish_reconcile(need);
}

void Dispatcher::give_up_erased(std::span<const Seq> entries, ErasedErrors& errors) {
  with_queue([&](Lanes& lanes, Queue& queue) { outboxd::give_up_erased(lanes, queue, entries, errors); });
}

bool Dispatcher::step_reply_wipe(ReplyWipe& wipe) {
  return with_queue([&](Lanes& lanes, Queue& queue) { return wipe.step(lanes, queue); });
}

bool Dispatcher::journal_and_ask_if_save_is_due() {
  return locked([](Lanes& lanes, QueueKeeper& keeper) {
    if (keeper.is_open()) lanes.journal_notes();
    return keeper.is_save_due(std::ranges::any_of(lanes, [](const auto& lane) { return lane->tally().due() > 0; }));
  });
}

bool Dispatcher::has_unsaved_dead_letters() {
  const Lock lock(mutex_, turnstile_);
  return !keeper_.trouble() &&
         std::ranges::any_of(lanes_, [](const auto& lane) { return lane->dead_letters_unsaved() > 0; });
}

std::pair<std::shared_ptr<Queue>, ProgressSave> Dispatcher::begin_save() {
  return locked([&](Lanes& lanes, QueueKeeper& keeper) {
    const auto& queue = keeper.pin();
    lanes.journal_notes();
    return std::pair(queue, queue->prepare_save(static_cast<std::int64_t>(random_.next() | 1)));
  });
}

void Dispatcher::finish_save(const ProgressSave& save, const std::map<DestinationId, std::int64_t>& dead_letters) {
  locked([&](Lanes& lanes, QueueKeeper& keeper) {
    lanes.finish_save(save, dead_letters);
    if (!keeper.is_open()) return;
    keeper.queue().finish_save(save);
    if (keeper.trouble()) bell().ring();
    keeper.note_saved();
  });
}

void Dispatcher::fail_save(const Problem& problem) {
  const Lock lock(mutex_, turnstile_);
  if (dynamic_cast<const QueueFailure*>(&problem) != nullptr) {
    close_queue(problem);
  } else {
    keeper_.note_trouble(problem);
  }
}

void Dispatcher::try_again_now() {
  const Lock lock(mutex_, turnstile_);
  keeper_.try_again_now();
  bell().ring();
}

void Dispatcher::rebuild_queue() {
  const Lock opening(opening_mutex_);
  const Lock lock(mutex_, turnstile_);
  close_queue(QueueFailure(code::storage_error, "The database was repaired, so the queue is made again", true));
}

std::vector<Seq> Dispatcher::attempted_between(Seq from, Seq below) {
  return with_queue([&](Lanes& /*lanes*/, Queue& queue) { return queue.attempts().entries_between(from, below); });
}

void Dispatcher::forget_attempts(const std::vector<Seq>& entries) {
  with_queue([&](Lanes& /*lanes*/, Queue& queue) { queue.attempts().forget(entries); });
}

void Dispatcher::compact_queue() {
  open_queue(Opening::now);
  locked([](Lanes& /*lanes*/, QueueKeeper& keeper) { return keeper.pin(); })->compact();
}

}  // namespace outboxd
