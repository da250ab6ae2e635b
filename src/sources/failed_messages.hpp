// The messages that could not be stored. The commit that erases a record takes those that were to be it.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sources/source_kind.hpp"
#include "store/transaction.hpp"

namespace outboxd {

/// The code of the one entry that is no message. Its `attempts` counts the dropped ones, until it is discarded.
inline constexpr std::string_view dropped_code = "messages_dropped";

struct FailedMessage {
  std::int64_t id = 0;
  /// The record that it was to be, where that is known.
  std::optional<std::string> subject;
  WallTime received_at;
  std::int64_t attempts = 0;
  std::string code;
  std::string reason;
  Message message;
};

struct FailedCount {
  /// With the one that tells of dropped messages.
  std::int64_t entries = 0;
  std::int64_t dropped = 0;
};

/// Some of one source's.
struct FailedChoice {
  /// Empty for all.
  std::optional<std::vector<std::int64_t>> ids;
  /// None with a later id.
  std::int64_t through = number(seq_max);
};

/// False if there is no room for it, or the source is gone.
bool keep_failed(Transaction& transaction, const std::string& source, const Message& message, const Draft& draft,
                 std::string_view digest, const Problem& reason);
/// There was no room for so many, and their sender will not send them again.
void note_dropped(Transaction& transaction, const std::string& source, std::int64_t count);
void note_failed_again(Database& database, std::int64_t id, const Draft& draft, const Problem& reason);
/// Where the outbox stood when it came. Empty if it is gone.
std::optional<Seq> seq_of_failed(Database& database, std::int64_t id);
/// It was to be that record, which has been removed since.
bool is_outdated(Database& database, std::int64_t id, const std::string& subject);
/// It has been stored at `seq`, which is therefore no later version for those of its record that came after it.
void end_failed(Database& database, std::int64_t id, const std::optional<std::string>& subject, Seq seq);
/// A sender may then send them again. Returns how many there were.
std::int64_t discard_failed(Database& database, const std::string& source, const FailedChoice& choice);

/// In the order in which they came.
std::vector<std::int64_t> choose_failed(Database& database, const std::string& source, const FailedChoice& choice);
/// Throws `data_damaged` sooner than give an altered one.
std::optional<FailedMessage> find_failed(Database& database, std::int64_t id);
std::map<std::string, FailedCount> count_failed(Database& database);
std::int64_t last_failed_id(Database& database);

}  // namespace outboxd
