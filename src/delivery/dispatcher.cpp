#include "delivery/dispatcher.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "delivery/lane/payloads.hpp"
#include "store/tables/progress.hpp"
#include "store/tables/sealed_secrets.hpp"

namespace outboxd {
namespace {

constexpr Duration relay_retry_interval = 250ms;

/// Keeps at hand the entries that some lane is about to send.
FanOut fan_out_and_keep(Relay& relay, Lanes& lanes, Seq after, Seq last) {
  const auto keep = [&](Entry&& entry, const std::vector<std::size_t>& takers) {
    RecentEntries::Wanted wanted;
    for (const std::size_t index : takers) {
      if (!lanes[index].pace().paused().empty()) continue;
      (Payloads::of(lanes[index].destination()).loads_entries() ? wanted.as_event : wanted.as_version) = true;
    }
    lanes.recent().see(std::move(entry), wanted);
  };
  return relay.next_stretch(lanes.intakes(), after, last, keep);
}

}  // namespace

Dispatcher::Dispatcher(Store& store, const Kinds& kinds, Random& random, DispatchSettings settings)
    : store_(store),
      opener_(store, settings.queue_env),
      guarded_{QueueKeeper(store.clock()), Lanes(store, random, *inbox_, settings.sequential), {}, Relay(store)} {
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
      guarded_.lanes.add(std::make_shared<Intake>(std::move(destination), load_filters(*database, stored.id)),
                         std::move(notes));
    }
    for (const auto& [id, count] : count_dead_letters(*database)) {
      if (Lane* lane = guarded_.lanes.find(id)) lane->count_dead_letters(count, 0);
    }
  }
  open_queue(Opening::at_start);
  // Whether the queue matches is not known yet, and writes will not wait to find out.
  if (!guarded_.keeper.is_open()) store.writer().skip_seqs();
  store.writer().on_append([inbox = inbox_] { inbox->bell().ring(); });
}

Dispatcher::~Dispatcher() = default;

Duration Dispatcher::step() {
  {
    const Lock lock(mutex_, turnstile_);
    const Instant now = store_.clock().now();
    try {
      if (guarded_.keeper.is_open()) return std::max(0ms, work(now) - now);
    } catch (const QueueFailure& failure) {
      close_queue(failure);
    }
  }
  open_queue(Opening::when_due);
  const Lock lock(mutex_, turnstile_);
  if (guarded_.keeper.is_open()) return 0ms;
  return guarded_.keeper.holds_failed() ? relay_retry_interval
                                        : std::max(0ms, guarded_.keeper.try_again_at() - store_.clock().now());
}

Instant Dispatcher::work(Instant now) {
  guarded_.lanes.land(now);
  Instant due = never;
  try {
    if (relay_some()) due = now;
  } catch (const QueueFailure&) {
    throw;
  } catch (const Problem& problem) {
    if (!problem.is(code::overloaded)) log::error("The relay cannot read the outbox: {}", problem.what());
    due = now + relay_retry_interval;
  }
  if (!stopping_ && !guarded_.keeper.trouble()) due = std::min(due, guarded_.lanes.launch(now, due == never));
  if (stopping_) all_landed_.notify_all();

  Queue& queue = guarded_.keeper.queue();
  const Instant next_deadline = guarded_.lanes.end_step();
  queue.write_out_lingering();
  // Requests leave before the queue is written: at worst a kill repeats them.
  queue.commit();
  return std::min({due, next_deadline, guarded_.watches.review(guarded_.lanes, queue.cursor(), now)});
}

bool Dispatcher::relay_some() {
  Queue& queue = guarded_.keeper.queue();
  // The fence is read second: a commit that is seen here has set its fence already.
  const Seq committed = store_.writer().last_seq();
  const Seq last = std::min(committed, fence_.load());
  guarded_.lanes.recent().set_caught_up(queue.cursor() >= committed);
  if (queue.cursor() >= last) return false;

  // Borrowed first, since a stretch that is half applied could not be taken back.
  const bool has_delay = std::ranges::any_of(guarded_.lanes.intakes(), &Intake::has_delay);
  const auto database = has_delay ? store_.readers().for_lanes() : nullptr;
  FanOut stretch = fan_out_and_keep(guarded_.relay, guarded_.lanes, queue.cursor(), last);
  for (std::size_t index = 0; index < guarded_.lanes.size(); ++index) {
    Lane& lane = guarded_.lanes[index];
    lane.owe(std::move(stretch.owed[index]));
    if (stretch.changes.empty()) continue;
    find_lapsed(lane.backlog(), *lane.intake(), *database, stretch.changes,
                [&](const Owed& owed, Drop why) { lane.give_up(owed, why); });
  }
  queue.set_cursor(stretch.reached);
  guarded_.lanes.recent().set_caught_up(stretch.reached >= committed);
  return stretch.reached < last;
}

void Dispatcher::shut_down(Duration grace) {
  const Lock lock(mutex_, turnstile_);
  stopping_ = true;
  guarded_.watches.give_up();
  all_landed_.wait_for(mutex_, grace, [this]() REQUIRES(mutex_) { return !guarded_.lanes.has_flights(); });
  for (const auto& lane : guarded_.lanes) {
    lane->abandon();
    // So that the next start knows at once all that is owed.
    if (guarded_.keeper.is_open()) lane->backlog().write_out();
  }
}

void Dispatcher::open_queue(Opening when) {
  const Lock opening(opening_mutex_);
  // Closing a queue waits for its files, so the one that failed is destroyed outside the lock.
  locked([](Guarded& guarded) { return guarded.keeper.take_failed(); });
  Intakes intakes;
  bool damaged = false;
  {
    const Lock lock(mutex_, turnstile_);
    if (guarded_.keeper.is_open() || guarded_.keeper.holds_failed()) return;
    if (when == Opening::when_due && store_.clock().now() < guarded_.keeper.try_again_at()) return;
    intakes = guarded_.lanes.intakes();
    damaged = guarded_.keeper.is_damaged();
  }
  OpenedQueue opened;
  std::exception_ptr failure;
  try {
    opened = opener_.open(intakes, damaged, when == Opening::at_start);
  } catch (const Problem&) {
    failure = std::current_exception();
  }
  const Lock lock(mutex_, turnstile_);
  try {
    if (failure) std::rethrow_exception(failure);
    if (!opened.queue) return guarded_.keeper.await_rebuild(store_.writer().last_seq());
    guarded_.keeper.open(opened.queue);
    guarded_.lanes.attach(opened);
    opened.queue->commit();
    bell().ring();
  } catch (const Problem& problem) {
    close_queue(problem);
  }
}

void Dispatcher::close_queue(const Problem& problem) {
  const auto* failure = dynamic_cast<const QueueFailure*>(&problem);
  guarded_.lanes.detach();
  guarded_.relay.forget();
  guarded_.watches.give_up();
  guarded_.keeper.close(problem, failure != nullptr && failure->damaged);
  if (problem.is(code::disk_full)) store_.disk().release_ballast();
  all_landed_.notify_all();
  bell().ring();
}

std::shared_ptr<Queue> Dispatcher::pin_queue() {
  open_queue(Opening::now);
  const Lock lock(mutex_, turnstile_);
  return guarded_.keeper.pin();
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
      guarded_.keeper.queue().write_out_lingering();
      guarded_.keeper.queue().commit();
    } catch (const QueueFailure& failure) {
      close_queue(failure);
      throw;
    }
    behind = guarded_.keeper.cursor() < goal;
  }
}

void Dispatcher::note_failed_save(const Problem& problem) {
  const Lock lock(mutex_, turnstile_);
  if (dynamic_cast<const QueueFailure*>(&problem) != nullptr) {
    close_queue(problem);
  } else {
    guarded_.keeper.note_trouble(problem);
  }
}

void Dispatcher::try_again_now() {
  const Lock lock(mutex_, turnstile_);
  guarded_.keeper.try_again_now();
  bell().ring();
}

void Dispatcher::rebuild_queue() {
  const Lock opening(opening_mutex_);
  const Lock lock(mutex_, turnstile_);
  close_queue(QueueFailure(code::storage_error, "The database was repaired, so the queue is made again", true));
}

}  // namespace outboxd
