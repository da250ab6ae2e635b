#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "unit/simulation/doubt.hpp"

namespace outboxd::test {

/// A record's data.
struct Value {
  /// No two puts or patches have the same.
  int version = 0;
  /// What destinations filter by.
  bool low = false;
  /// What an index is of.
  std::int64_t group = 0;
  /// What a unique rule is of.
  std::optional<std::int64_t> email;
  /// What increments change.
  std::int64_t count = 0;
  std::size_t padding = 0;

  /// Bytes that are in this version's data, and in no other's.
  std::string mark() const;
  std::string text() const;
};

/// By true time, something happened no earlier than the one, and no later than the other.
struct Between {
  WallTime earliest;
  WallTime latest;
};

struct Stored {
  Value value;
  Between written;
  Seq created{};
};

/// One event.
struct Written {
  std::string id;
  std::string subject;
  Between born;
  /// Empty where the model does not know it.
  std::string data;
  std::string mark;
  /// It is for the mirrors alone.
  bool is_silent = false;
  bool is_about_record = false;
  bool is_notice = false;
  /// It made its record low.
  bool starts = false;
  /// Of an update: the version that it replaced.
  std::optional<int> replaced;
  /// Its data is low, whatever it was before.
  bool matches = false;
  /// It was written in doubt, so the box may not have known what it replaced.
  bool is_blind = false;
  /// After a delay, it is sent only if its record exists.
  bool needs_record = false;
  /// Its record has been deleted since.
  bool is_orphan = false;
  /// Its record has been deleted since, or has not been low.
  bool has_lapsed = false;
  /// An erasure of its subject has been committed.
  bool is_erased = false;
};

/// A scheduled event.
struct Timer {
  /// Its data. No two have the same.
  int version = 0;
  std::string subject;
  /// Or else it is due `delay` after it was set.
  std::optional<WallTime> at;
  Duration delay{};
  Between set;
  /// The last seq when it was set.
  Seq after{};
  /// By the box's calendar, right or not, its time had passed when it was set.
  bool may_go_at_once = false;
};

/// A message to a source.
struct Posted {
  std::string source;
  std::string id;
  std::string subject;
  Value value;
  /// A version of its record past this one supersedes it.
  Seq after{};
  /// Its record was deleted since, or a later version has expired.
  bool is_outdated = false;
};

/// A collection's settings.
struct Rules {
  bool is_indexed = false;
  bool is_unique = false;
  bool has_sequence = false;
  std::optional<Duration> expire_after;
  bool expire_events = false;

  std::string text() const;
};

/// What a data folder or a replica has seen, and a restore must not undo.
struct Knowledge {
  Seq highest_seq{};
  /// Of the sequence.
  std::int64_t highest_number = 0;
  /// The latest notice, by subject.
  std::map<std::string, Seq> erasures;

  void add(const Knowledge& other);
};

/// What one database should hold. A backup or a moment of the replica is a copy of the books, and a restore puts that
/// copy in their place.
struct Books {
  /// Each takes an event with its id, subject and time, and fills in the rest.
  void put(Seq seq, Written event, const Value& value);
  void remove(Seq seq, Written event, bool has_expired = false);
  void erase(Seq seq, Written notice);

  /// Takes what is older than the notice out of the books, with no event.
  void withdraw(const std::string& subject, Seq notice);
  /// An erased event whose data is among those bytes, or null.
  const Written* erased_in(std::string_view bytes) const;
  /// The seq of the record's last change, be that its removal.
  Seq version_of(const std::string& subject) const;
  Stake stake_in(const std::string& subject) const { return Stake::record(subject, version_of(subject)); }
  const Rules& rules_for(const std::string& subject) const;

  std::map<std::string, Stored> records;
  std::map<std::string, Seq> versions;
  /// Pruned or not.
  std::map<Seq, Written> events;
  std::map<std::string, Timer> timers;
  std::map<std::string, Rules> rules;
  /// When each message that a source would know again came, by its digest; and the failed ones, in order.
  std::map<std::string, Between> heard;
  std::vector<Posted> failed;
  Knowledge known;
  /// The records that were created up to here have been in a report.
  Seq reported_through{};
  /// The sequence may have moved on since its last number.
  bool may_skip_numbers = false;
  /// Every entry of the outbox up to here has been accounted for.
  Seq read_through{};
  WallTime read_at;
  Doubt doubt;
  /// The highest seq at the last reckoning.
  Seq doubted_through{};

 private:
  void note_lapse(const std::string& subject, Seq seq, bool is_gone);
};

}  // namespace outboxd::test
