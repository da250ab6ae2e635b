#include "sources/failed_messages.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "sources/seen_messages.hpp"
#include "sources/source_limits.hpp"
#include "store/checksums/checked_tables.hpp"

namespace outboxd {
namespace {

constexpr std::size_t reason_bytes_max = kib;

std::optional<std::string> subject_of(const Draft& draft) {
  return draft.key.id.empty() ? std::nullopt : std::optional(draft.key.subject());
}

bool has_room(Database& database, const std::string& source, std::int64_t bytes) {
  Rows rows = database.query(
      "SELECT count(nullif(bytes, 0)), coalesce(sum(bytes), 0) FROM failed_messages WHERE source = ?", source);
  rows.next();
  return rows.integer(0) < limits::failed_messages_max && rows.integer(1) + bytes <= limits::failed_bytes_max;
}

std::int64_t count_dropped(Database& database, const std::string& source) {
  return database.integer("SELECT attempts FROM failed_messages WHERE source = ? AND bytes = 0", source).value_or(0);
}

}  // namespace

bool keep_failed(Transaction& transaction, const std::string& source, const Message& message, const Draft& draft,
                 std::string_view digest, const Problem& reason) {
  Database& database = transaction.database();
  const std::int64_t bytes = std::ssize(message.body) + std::ssize(message.details.text());
  if (!database.integer("SELECT 1 FROM sources WHERE name = ?", source) || !has_room(database, source, bytes)) {
    return false;
  }
  database.run("INSERT INTO failed_messages VALUES (NULL, ?, ?, ?, ?, 1, ?, ?, ?, ?, ?, ?, 0)", source,
               subject_of(draft), transaction.last_seq(), transaction.wall(), reason.code.name,
               clip(reason.what(), reason_bytes_max), Blob{digest}, bytes, message.details.text(), Blob{message.body});
  return true;
}

void note_dropped(Transaction& transaction, const std::string& source, std::int64_t count) {
  Database& database = transaction.database();
  const std::int64_t total = count_dropped(database, source) + count;
  const std::string reason =
      fmt::format("{} dropped for good, with no room among the failed messages. Discard this entry to accept the loss",
                  counted(total, "message was", "messages were"));
  // Under a new id, so that no discard accepts more than its operator has seen.
  database.run("DELETE FROM failed_messages WHERE source = ? AND bytes = 0", source);
  database.run("INSERT INTO failed_messages VALUES (NULL, ?, NULL, ?, ?, ?, ?, ?, x'', 0, '{}', x'', 0)", source,
               transaction.last_seq(), transaction.wall(), total, dropped_code, reason);
}

void note_failed_again(Database& database, std::int64_t id, const Draft& draft, const Problem& reason) {
  database.run(
      "UPDATE failed_messages SET is_outdated = is_outdated AND coalesce(?1, subject) IS subject, "
      "subject = coalesce(?1, subject), attempts = attempts + 1, code = ?2, reason = ?3 WHERE id = ?4",
      subject_of(draft), reason.code.name, clip(reason.what(), reason_bytes_max), id);
}

std::optional<Seq> seq_of_failed(Database& database, std::int64_t id) {
  const auto seq = database.integer("SELECT seq FROM failed_messages WHERE id = ?", id);
  return seq ? std::optional(Seq{*seq}) : std::nullopt;
}

bool is_outdated(Database& database, std::int64_t id, const std::string& subject) {
  return database.integer("SELECT 1 FROM failed_messages WHERE id = ? AND subject = ? AND is_outdated", id, subject)
      .has_value();
}

void end_failed(Database& database, std::int64_t id, const std::optional<std::string>& subject, Seq seq) {
  database.run("DELETE FROM failed_messages WHERE id = ?", id);
  database.run("UPDATE failed_messages SET seq = max(seq, ?) WHERE subject = ? AND id > ?", seq, subject, id);
}

std::int64_t discard_failed(Database& database, const std::string& source, const FailedChoice& choice) {
  const std::vector<std::int64_t> ids = choose_failed(database, source, choice);
  for (const std::int64_t id : ids) {
    std::string digest;
    for (Rows rows = database.query("DELETE FROM failed_messages WHERE id = ? RETURNING digest", id); rows.next();) {
      digest = rows.text(0);
    }
    forget_seen(database, digest);
  }
  return std::ssize(ids);
}

std::vector<std::int64_t> choose_failed(Database& database, const std::string& source, const FailedChoice& choice) {
  std::vector<std::int64_t> ids;
  Rows rows =
      database.query("SELECT id FROM failed_messages WHERE source = ? AND id <= ? ORDER BY id", source, choice.through);
  while (rows.next()) {
    if (!choice.ids || std::ranges::count(*choice.ids, rows.integer(0)) > 0) ids.push_back(rows.integer(0));
  }
  return ids;
}

std::optional<FailedMessage> find_failed(Database& database, std::int64_t id) {
  Rows rows = database.query("SELECT * FROM failed_messages WHERE id = ?", id);
  if (!rows.next()) return std::nullopt;
  require_sound(database, *find_checked_table("failed_messages"), rows);
  return FailedMessage{.id = id,
                       .subject = rows.is_null(2) ? std::nullopt : std::optional(rows.string(2)),
                       .received_at = rows.wall_time(4),
                       .attempts = rows.integer(5),
                       .code = rows.string(6),
                       .reason = rows.string(7),
                       .message = {rows.string(11), JsonText::trusted(rows.string(10))}};
}

std::map<std::string, FailedCount> count_failed(Database& database) {
  std::map<std::string, FailedCount> counts;
  for (Rows rows = database.query("SELECT source, count(*) FROM failed_messages GROUP BY source"); rows.next();) {
    counts[rows.string(0)] = {rows.integer(1), count_dropped(database, rows.string(0))};
  }
  return counts;
}

std::int64_t last_failed_id(Database& database) {
  return database.integer("SELECT max(id) FROM failed_messages").value_or(0);
}

}  // namespace outboxd
