// The dispatcher's step and its lock. The queue is opened in dispatcher_recovery.cpp, and saved in
// dispatcher_saving.cpp.
#include "delivery/dispatcher.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "delivery/relay.hpp"

namespace outboxd {
namespace {

constexpr Duration relay_retry_interval = 250ms;

bool has_flights(const std::unique_ptr<Lane>& lane) { return lane->requests_in_flight() > 0; }

}  // namespace

Dispatcher::Dispatcher(Store& store, Kinds kinds, Random& random, DispatchSettings settings)
    : kinds_(std::move(kinds)), settings_(settings), services_{store, random}, lanes_(services_) {
  {
    const auto database = store.readers().for_api();
    for (const StoredDestination& stored : load_destinations(*database)) {
      Destination destination = Destination::read(stored.name, stored.spec.view(), kinds_);
      destination.id = stored.id;
      destination.from_file = stored.from_file;
      destination.retiring = stored.retiring;
      lanes_.add(*database, destination);
    }
  }
  open_queue();
  // Whether the queue matches is not known yet, and writes will not wait to find out.
  if (!queue_) store.writer().skip_seqs();
  save_when_due();
  store.writer().on_append([inbox = services_.inbox] { inbox->bell().ring(); });
}

Dispatcher::~Dispatcher() = default;

std::unique_lock<std::mutex> Dispatcher::lock() {
  const std::lock_guard turn(turnstile_);
  return std::unique_lock(mutex_);
}

Duration Dispatcher::step() {
  const auto held = lock();
  const Instant now = store().clock().now();
  if (!queue_ && now >= try_again_at_) {
    const std::unique_lock no_save(save_mutex_, std::try_to_lock);
    if (!no_save) return relay_retry_interval;
    open_queue();
  }
  Instant due = never;
  try {
    if (queue_) due = work(now);
  } catch (const QueueFailure& failure) {
    must_rebuild_ = failure.damaged;
    close_queue(failure);
  }
  if (stopping_) all_landed_.notify_all();
  return std::max(0ms, (queue_ ? due : try_again_at_) - now);
}

Instant Dispatcher::work(Instant now) {
  for (auto& [destination, flight, outcomes] : services_.inbox->take()) {
    if (Lane* lane = lanes_.find(destination)) lane->land(flight, std::move(outcomes), now);
  }
  Instant due = never;
  try {
    if (fan_out(services_, *queue_, lanes_)) due = now;
  } catch (const QueueFailure&) {
    throw;
  } catch (const Problem& problem) {
    if (!problem.is(code::overloaded)) log::error("The relay cannot read the outbox: {}", problem.what());
    due = now + relay_retry_interval;
  }

  for (const auto& lane : lanes_) lane->end_overdue(now);
  if (!stopping_ && !trouble_) due = std::min(due, launch_in_turn(now));
  for (const auto& lane : lanes_) {
    due = std::min(due, lane->next_deadline());
    lane->journal_notes();
  }
  queue_->write_out_lingering();
  // Requests leave before the queue is written: at worst a kill repeats them.
  queue_->commit();
  waiters_.review(lanes_, queue_->cursor());
  return due;
}

Instant Dispatcher::launch_in_turn(Instant now) {
  if (settings_.sequential && std::ranges::any_of(lanes_, has_flights)) return never;
  Instant due = never;
  for (std::size_t served = 0; served < lanes_.size(); ++served) {
    Lane& lane = lanes_[turn_++ % lanes_.size()];
    due = std::min(due, lane.launch(now));
    if (settings_.sequential && lane.requests_in_flight() > 0) break;
  }
  return due;
}

void Dispatcher::shut_down(Duration grace) {
  waiters_.close();
  {
    auto held = lock();
    stopping_ = true;
    all_landed_.wait_for(held, grace, [this] { return std::ranges::none_of(lanes_, has_flights); });
    for (const auto& lane : lanes_) lane->abandon();
  }
  try {
    save();
  } catch (const Problem& problem) {
    log::warn("The last progress was not saved, so some deliveries may be repeated: {}", problem.what());
  }
}

void Dispatcher::inspect(const std::function<void(const Lanes&, Queue*)>& visit) {
  const auto held = lock();
  try {
    visit(lanes_, queue_.get());
  } catch (const QueueFailure& failure) {
    must_rebuild_ = failure.damaged;
    close_queue(failure);
    throw;
  }
}

void Dispatcher::change(const std::function<void(Lanes&, Queue&)>& visit) {
  inspect([&](const Lanes& /*lanes*/, Queue* /*queue*/) {
    if (!queue_) {
      if (const std::unique_lock no_save(save_mutex_, std::try_to_lock); no_save) open_queue();
    }
    if (!queue_) throw Problem(trouble_.value());
    bell().ring();
    visit(lanes_, *queue_);
    for (const auto& lane : lanes_) lane->journal_notes();
    queue_->commit();
  });
}

void Dispatcher::catch_up() {
  const Seq goal = store().writer().last_seq();
  while (queue_->cursor() < goal && fan_out(services_, *queue_, lanes_)) {
    queue_->write_out_lingering();
    queue_->commit();
  }
}

std::shared_ptr<const Outlet> Dispatcher::outlet_of(std::string_view name) {
  const auto held = lock();
  return lanes_.named(name).outlet();
}

std::vector<std::shared_ptr<const Outlet>> Dispatcher::index_outlets() {
  const auto held = lock();
  std::vector<std::shared_ptr<const Outlet>> outlets;
  for (const auto& lane : lanes_) {
    if (lane->destination().traits().is_index) outlets.push_back(lane->outlet());
  }
  return outlets;
}

}  // namespace outboxd
