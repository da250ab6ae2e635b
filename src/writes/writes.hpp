#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/rights.hpp"
#include "store/writer.hpp"

namespace outboxd {

struct Increment;
struct ScheduleRule;

/// What must be stored already for a write to go ahead.
struct Precondition {
  /// The record is at one of these versions. Zero stands for "does not exist".
  std::optional<std::vector<Seq>> at_one_of;
  bool must_exist = false;
  /// The record is at none of these versions.
  std::vector<Seq> at_none_of;
};

/// When an emitted event is to enter the outbox: at `at`, or else `delay` after the commit.
struct Timing {
  std::optional<WallTime> at;
  Duration delay{};
  /// Null unless it repeats or reports.
  std::shared_ptr<const ScheduleRule> rule;
};

/// One change, already validated. `data` must outlive it.
struct Op {
  enum class Verb { put, patch, remove, emit, increment, cancel };
  /// Where a put's id comes from.
  enum class Id {
    given,
    /// From the collection's sequence, or else the one in `key`.
    suggested,
    /// From the collection's sequence, which it must have.
    missing,
  };

  Verb verb = Verb::put;
  RecordKey key;
  JsonView data = JsonView::trusted("null");
  Precondition expected;
  /// For `emit`.
  std::string type;
  std::optional<std::string> subject;
  Id id = Id::given;
  std::shared_ptr<const Increment> increment;
  /// For an `emit` that is scheduled.
  std::optional<Timing> timing;
  /// For that, and for `cancel`.
  std::string scheduled_key;
  /// For `remove`: it begins an erasure, and the record need not exist. `Eraser` does the rest.
  bool erases = false;
  /// For a `put` or a `remove` that depends on what is stored. It runs on the writer's thread, and gives the data to
  /// put, or nothing to pass the op over. May be null.
  std::function<std::optional<JsonText>(const std::optional<Record>& stored)> judge;
};

/// What became of the event that is scheduled under a key.
struct Scheduling {
  std::string key;
  /// Empty after a `cancel`.
  std::optional<WallTime> deliver_at;
  bool cancelled = false;
};

struct Receipt {
  /// Empty for an emitted event, and for an op that was passed over.
  std::optional<RecordKey> key;
  Seq seq{};
  /// Empty where nothing changed.
  std::optional<std::string> event_id;
  bool created = false;
  /// After an increment, for a caller who may read it.
  std::optional<JsonText> value;
  /// Where this is set, the rest is not.
  std::optional<Scheduling> scheduling;
};

struct Idempotency {
  /// A narrow token's keys are its own: they start with its name and a line break, which no header can hold.
  std::string key;
  /// Of the method, path and body.
  std::string fingerprint;

  std::string shown() const { return key.substr(key.find('\n') + 1); }
};

struct WriteRequest {
  std::vector<Op> ops;
  /// Errors name the index of the op at fault.
  bool is_transaction = false;
  std::string traceparent;
  std::optional<Idempotency> idempotency;
  Duration idempotency_lifetime = 24h;
  /// If not, the events of puts and removals are for the mirrors alone, and stay out of the feed.
  bool notifies = true;
  const Rights* rights = &Rights::all();
};

/// Saves every op's record and event together, or none. All survive power loss once this returns.
/// Callable from any thread. Throws a `Problem` if anything is refused.
std::vector<Receipt> write(Writer& writer, const WriteRequest& request);

/// The same for a long job, whose ops need not stand together: saves the first few, and returns their receipts. They
/// end before one that is refused, once they have touched `bytes_max`, and past `ops_least` once another write is
/// waiting. Throws only if the first is refused, or none is saved.
std::vector<Receipt> write_some(Writer& writer, const WriteRequest& request, std::size_t ops_least,
                                std::size_t bytes_max);

}  // namespace outboxd
