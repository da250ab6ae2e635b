#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/event.hpp"
#include "model/filter.hpp"
#include "model/outcome.hpp"

namespace outboxd {

/// The first delivery that a group still owes. It holds back the rest of its group.
struct Head {
  std::string group;
  Seq seq{};
  int attempts = 0;
  /// Counted or not.
  int tries = 0;
  /// The largest batch it may join, after a split. Zero for any.
  int batch_max = 0;
  Instant due;
  std::string sink_state;
  /// Set while it is held: its attempts ran out then. SQLite does not keep it, so a rebuild starts patience afresh.
  std::optional<Instant> held_since;
  /// The number of the lane's latest *wake* when its last try left. A later wake ends its wait.
  std::int64_t wake = 0;
  /// The entry of another group that it last had to wait for. SQLite does not keep it.
  std::optional<Seq> behind;
};

struct DeadLetter {
  Seq entry{};
  /// For a mirror: the later changes to the group that were merged into this delivery end here.
  Seq through{};
  std::string group;
  int attempts = 0;
  std::string last_error;
  WallTime dead_at;
  std::string sink_state;
};

/// The group has no head any more.
struct Released {
  std::string group;
};

/// One entry ended outside the order that frontier and heads can express.
struct Settled {
  Seq seq{};
  bool discarded = false;
  /// Why, unless an operator discarded it.
  Drop drop = Drop::none;
  /// For a mirror: the later changes that were merged into this delivery end here.
  std::optional<Seq> through;
};

/// An entry was delivered to a destination that has dead letters, which it may have superseded.
struct Arrived {
  Seq entry{};
};

struct DiscardedSpan {
  Seq first{};
  Seq last{};
};

struct NoteChange {
  std::string key;
  std::optional<std::string> value;
};

/// Something that the queue knows and SQLite has yet to be told. The order of the alternatives is stored.
struct Change {
  DestinationId destination{};
  std::variant<Head, Released, DeadLetter, Settled, DiscardedSpan, NoteChange, Arrived> what;
};

struct Progress {
  DestinationId destination{};
  /// Every entry before this one is settled, or waits behind a head.
  Seq frontier{};
  std::int64_t delivered = 0;
};

/// All that one save carries from the queue to SQLite.
struct ProgressSave {
  /// Both stores keep it, which is how a queue is known to belong to a database.
  std::int64_t token = 0;
  std::int64_t journal_through = 0;
  std::vector<Progress> progress;
  std::vector<Change> changes;
};

/// One try, as a trace shows it.
struct Attempt {
  WallTime at;
  Duration duration{};
  Verdict verdict = Verdict::failed;
  bool counted = false;
  int status = 0;
  std::string error;
  std::string excerpt;
  /// Where the log keeps the excerpt, and an error that may quote. It fills both in when it lists the attempt.
  std::optional<ReplyId> reply;
  /// How many tries just before this one are not kept. The log works it out, and does not store it.
  std::int64_t left_out_before = 0;
};

}  // namespace outboxd
