#include "store/transaction.hpp"

#include "store/checksums/rows.hpp"
#include "store/latest_entries.hpp"
#include "store/tables/counters.hpp"
#include "store/tables/periods.hpp"

namespace outboxd {

Transaction::Transaction(Database& database, Random& random, std::string_view source, LatestEntries& latest)
    : database_(&database),
      random_(&random),
      source_(source),
      latest_(&latest),
      last_seq_(Seq{read_counter(database, "last_seq")}),
      events_bytes_(read_counter(database, "events_bytes")) {}

void Transaction::start(const BoxClock& clock, Seq seq_floor) {
  time_ = clock.read();
  last_seq_ = std::max(last_seq_, seq_floor);
  events_made_ = 0;
  writes_made_ = 0;
  record_counts_.clear();
  alters_entries_ = false;
  shrink_log_ = false;
}

Event Transaction::append(const Fact& fact, std::string_view traceparent, std::optional<DestinationId> target) {
  last_seq_ = next(last_seq_);
  if (fact.erased) last_notice_ = last_seq_;
  Entry entry{last_seq_, now(), target, Event::make(fact, last_seq_, random_->next(), wall(), source_)};
  entry.event.traceparent = traceparent;
  entry.timestamp = wall();
  events_bytes_ += insert_entry(*database_, entry, wall());
  ++events_made_;
  latest_->add(entry);
  return std::move(entry.event);
}

void Transaction::append_again(Seq event, DestinationId target, std::string_view sink_state) {
  last_seq_ = next(last_seq_);
  const auto stamp = database_->integer("SELECT timestamp FROM outbox WHERE seq = ?", event);
  const WallTime made = stamp ? WallTime(Duration(*stamp)) : wall();
  events_bytes_ += insert_entry(*database_, {last_seq_, now(), target, {.seq = event}, std::string(sink_state)},
                                made + time_.age(time_.instant_of(made)));
}

void Transaction::count_pruned(std::int64_t bytes) {
  events_bytes_ -= bytes;
  alters_entries_ = true;
}

void Transaction::write_counters() {
  write_counter(*database_, "last_seq", number(last_seq_));
  write_counter(*database_, "box_time", millis(now()));
  if (std::exchange(saved_timeline_, time_.timeline) != time_.timeline) {
    save_periods(*database_, time_.timeline->periods());
  }
  write_counter(*database_, "events_bytes", events_bytes_);
  if (events_made_ > 0) write_counter(*database_, "last_event_time", millis(wall()));
  for (const auto& [collection, change] : record_counts_) {
    add_to_counter(*database_, "records/" + collection, change);
    if (change <= 0) database_->run("DELETE FROM counters WHERE name = 'records/' || ? AND value = 0", collection);
  }
}

}  // namespace outboxd
