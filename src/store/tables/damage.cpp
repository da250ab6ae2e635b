#include "store/tables/damage.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace outboxd {
namespace {

constexpr std::int64_t mended_kept = 1000;
constexpr int details_in_summary = 3;

std::string summary_of(Rows rows) {
  std::string summary;
  std::int64_t count = 0;
  while (rows.next()) {
    count = rows.integer(1);
    summary.append(summary.empty() ? "" : "; ").append(printable(rows.text(0)));
  }
  return count > details_in_summary ? fmt::format("{}; and {} more", summary, count - details_in_summary) : summary;
}

}  // namespace

void list_damage(Database& database, const Damage& damage) {
  const auto& events = damage.events;
  database.run("INSERT INTO damage VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", damage.detail, damage.lost, damage.damaged,
               damage.record, events ? std::optional(events->first) : std::nullopt,
               events ? std::optional(events->second) : std::nullopt, damage.found_at);
  database.run("DELETE FROM damage WHERE id = ? AND NOT lost AND NOT damaged", database.last_rowid() - mended_kept);
}

void scan_damage(Database& database, std::int64_t after_id, const std::function<bool(Damage)>& visit) {
  Rows rows = database.query("SELECT * FROM damage WHERE id > ? ORDER BY id", after_id);
  while (rows.next()) {
    Damage damage{rows.string(1), rows.integer(2) != 0, rows.integer(3) != 0};
    if (!rows.is_null(4)) damage.record = rows.text(4);
    if (!rows.is_null(5)) damage.events = {Seq{rows.integer(5)}, Seq{rows.integer(6)}};
    damage.found_at = rows.wall_time(7);
    damage.id = rows.integer(0);
    if (!visit(std::move(damage))) return;
  }
}

std::int64_t clear_damage(Database& database) {
  const std::int64_t cleared = database.run("UPDATE damage SET lost = 0 WHERE lost");
  database.run("DELETE FROM damage WHERE record IS NULL OR NOT damaged");
  return cleared;
}

DamageSummary summarise_damage(Database& database) {
  return {summary_of(database.query("SELECT detail, (SELECT count(*) FROM damage WHERE lost) FROM damage "
                                    "WHERE lost ORDER BY id LIMIT ?",
                                    details_in_summary)),
          summary_of(database.query("SELECT detail, (SELECT count(*) FROM damage WHERE lost AND damaged) FROM damage "
                                    "WHERE lost AND damaged ORDER BY id LIMIT ?",
                                    details_in_summary))};
}

Damage lost_events(Stretch stretch, Seq pruned_through) {
  const auto [first, last] = stretch;
  const std::int64_t count = number(last) - number(first) + 1;
  std::string detail = fmt::format("{} events are lost: seq {} to {}", count, number(first), number(last));
  if (first <= pruned_through || count >= std::int64_t{1} << 31) {
    detail = fmt::format("Any events that were kept from seq {} to {} are lost", number(first), number(last));
  }
  if (count == 1) detail = fmt::format("Event {} is lost", number(first));
  return {.detail = detail, .lost = true, .damaged = true, .events = stretch};
}

}  // namespace outboxd
