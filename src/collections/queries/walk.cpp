#include "collections/queries/walk.hpp"

#include <algorithm>

#include "base/units.hpp"
#include "collections/index_entries.hpp"
#include "store/tables/records.hpp"

namespace outboxd {
namespace {

constexpr int turn_records_max = 256;
constexpr std::size_t turn_bytes_max = 256 * kib;

/// Bytes that just the ids below `from` do not follow.
std::optional<std::string> just_before(std::string from) {
  if (from.empty()) return std::nullopt;
  const char last = from.back();
  from.pop_back();
  return last == '\0' ? from : from + static_cast<char>(last - 1) + '\xFF';
}

}  // namespace

Walk::Walk(const RecordQuery& query, Plan plan) : query_(query), plan_(std::move(plan)) {
  if (!plan_.backward) std::ranges::reverse(plan_.spans);
  if (plan_.index != nullptr || !query.after_id) return;
  for (KeySpan& span : plan_.spans) {
    if (plan_.backward) span.below = std::min(span.below, *query.after_id);
    if (!plan_.backward) span.from = std::max(span.from, *query.after_id + '\0');
  }
}

bool Walk::take_turn(Database& database, const Visit& visit) {
  int records = 0;
  std::size_t bytes = 0;
  bool is_over = false;
  const Meet meet = [&](Record* record) {
    bytes += record != nullptr ? record->data.text().size() : 0;
    ++records;
    if (record != nullptr && query_.takes(*record) && !visit(*record)) return false;
    is_over = records >= turn_records_max || bytes >= turn_bytes_max;
    return !is_over;
  };
  if (std::exchange(plan_.takes_any_order, false) && TableScan::pays_for(database, query_.collection)) {
    table_scan_.emplace(query_.collection);
  }
  for (; !plan_.spans.empty(); plan_.spans.pop_back()) {
    table_scan_ ? table_scan_->go_on(database, meet) : go_through(database, plan_.spans.back(), meet);
    if (is_over) return true;
  }
  return false;
}

std::optional<Plan> Walk::split_off(Database& database) {
  if (plan_.spans.empty()) return std::nullopt;
  KeySpan& span = plan_.spans.back();
  const KeySpan left{std::max(span.from, query_.id_prefix), std::min(span.below, query_.id_prefix + '\xFF')};
  Rows edge = database.query(
      plan_.backward
          ? "SELECT id FROM records WHERE collection = ? AND id >= ? AND id < ? ORDER BY id DESC LIMIT 1 OFFSET ?"
          : "SELECT id FROM records WHERE collection = ? AND id >= ? AND id < ? ORDER BY id LIMIT 1 OFFSET ?",
      query_.collection, left.from, left.below, turn_records_max - 2);
  // Only a damaged id lies outside.
  if (!edge.next() || edge.text(0) <= left.from || edge.text(0) >= left.below) return std::nullopt;
  KeySpan part = span;
  (plan_.backward ? part.from : part.below) = edge.text(0);
  (plan_.backward ? span.below : span.from) = edge.text(0);
  return Plan{.spans = {std::move(part)}, .backward = plan_.backward};
}

void Walk::go_through(Database& database, KeySpan& span, const Meet& meet) const {
  const auto pass = [&](std::string_view key, Record* record) {
    (plan_.backward ? span.below : span.from).assign(key).append(plan_.backward ? 0 : 1, '\0');
    return meet(record);
  };
  if (plan_.index != nullptr) {
    return scan_index(database, query_.collection, *plan_.index, KeySpan(span), plan_.backward, pass);
  }
  const auto after = plan_.backward ? span.below : just_before(span.from);
  scan_records(database, {query_.collection, query_.id_prefix, after, plan_.backward}, [&](Record record) {
    return span.from <= record.id && record.id < span.below && pass(record.id, &record);
  });
}

}  // namespace outboxd
