#include "store/transaction.hpp"

#include "base/units.hpp"
#include "store/checksums/rows.hpp"
#include "store/latest_entries.hpp"
#include "store/tables/counters.hpp"
#include "store/tables/periods.hpp"
#include "store/tables/tail.hpp"

namespace outboxd {
namespace {

/// Whoever reads a counter reads the tail too.
constexpr std::int64_t tail_entries_max = 16;
constexpr std::int64_t tail_bytes_max = 32 * kib;

}  // namespace

Transaction::Transaction(Database& database, Random& random, std::string_view source, LatestEntries& latest)
    : database_(&database), random_(&random), source_(source), latest_(&latest), last_seq_(), events_bytes_(0) {
  Tail tail = Tail::read(database);
  const auto counted = [&](std::string_view name) {
    return tail.applied_to(name, read_stored_counter(database, name));
  };
  last_notice_ = last_seq_ = Seq{counted("last_seq")};
  events_bytes_ = counted("events_bytes");
  uncounted_records_ = std::move(tail.created);
  tail_through_ = tail.through;
  tail_bytes_ = tail.bytes;
  last_event_time_ = tail.timestamp;
}

void Transaction::start(const BoxClock& clock, Seq seq_floor) {
  time_ = clock.read();
  fits_in_tail_ = last_seq_ >= seq_floor && saved_timeline_ == time_.timeline;
  last_seq_ = std::max(last_seq_, seq_floor);
  events_made_ = 0;
  writes_made_ = 0;
  untold_records_ = 0;
  removes_records_ = false;
  alters_entries_ = false;
  shrink_log_ = false;
}

Event Transaction::append(const Fact& fact, std::string_view traceparent, std::optional<DestinationId> target) {
  last_seq_ = next(last_seq_);
  if (fact.erased) last_notice_ = last_seq_;
  const EventParts parts{random_->next(), source_, fact.data};
  Entry entry{last_seq_, now(), target, Event::make(fact, last_seq_, parts.nonce, wall(), source_)};
  entry.event.traceparent = traceparent;
  entry.timestamp = wall();
  const std::int64_t bytes = fact.id.empty() && !fact.erased ? insert_entry_in_parts(*database_, entry, parts)
                                                             : insert_entry(*database_, entry, wall());
  events_bytes_ += bytes;
  tail_bytes_ += bytes;
  last_event_time_ = wall();
  if (entry.event.is_record("created")) --untold_records_;
  ++events_made_;
  latest_->add(entry);
  return std::move(entry.event);
}

void Transaction::append_again(Seq event, DestinationId target, std::string_view sink_state) {
  last_seq_ = next(last_seq_);
  fits_in_tail_ = false;
  const auto stamp = database_->integer("SELECT timestamp FROM outbox WHERE seq = ?", event);
  const WallTime made = stamp ? WallTime(Duration(*stamp)) : wall();
  events_bytes_ += insert_entry(*database_, {last_seq_, now(), target, {.seq = event}, std::string(sink_state)},
                                made + time_.age(time_.instant_of(made)));
}

void Transaction::count_pruned(std::int64_t bytes) {
  events_bytes_ -= bytes;
  alters_entries_ = true;
}

void Transaction::count_records(const std::string& collection, std::int64_t change) {
  const auto [count, is_first] = uncounted_records_.try_emplace(collection);
  count->second += change;
  untold_records_ += change;
  removes_records_ = removes_records_ || change <= 0;
  fits_in_tail_ = fits_in_tail_ && !is_first;
}

void Transaction::settle_counters(bool may_wait) {
  may_wait = may_wait && events_made_ > 0 && events_made_ < tail_entries_max;
  const bool is_told_by_entries = fits_in_tail_ && untold_records_ == 0 && !removes_records_ && !alters_entries_;
  if (may_wait && is_told_by_entries && last_seq_ <= tail_through_ && tail_bytes_ <= tail_bytes_max) return;
  write_counters(may_wait);
}

void Transaction::write_counters(bool leaves_room_for_tail) {
  write_counter(*database_, "last_seq", number(last_seq_));
  write_counter(*database_, "box_time", millis(now()));
  if (std::exchange(saved_timeline_, time_.timeline) != time_.timeline) {
    save_periods(*database_, time_.timeline->periods());
  }
  write_counter(*database_, "events_bytes", events_bytes_);
  if (std::exchange(tail_bytes_, 0) > 0) write_counter(*database_, "last_event_time", millis(last_event_time_));
  for (auto& [collection, change] : uncounted_records_) {
    if (change != 0) add_to_counter(*database_, "records/" + collection, std::exchange(change, 0));
    if (removes_records_) database_->run("DELETE FROM counters WHERE name = 'records/' || ? AND value = 0", collection);
  }
  if (removes_records_ || !leaves_room_for_tail || std::ssize(uncounted_records_) > tail_entries_max) {
    uncounted_records_.clear();
  }
  const Seq through{leaves_room_for_tail ? number(last_seq_) + tail_entries_max : 0};
  if (std::exchange(tail_through_, through) != through) write_counter(*database_, "tail_through", number(through));
}

}  // namespace outboxd
