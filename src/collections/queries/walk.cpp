#include "collections/queries/walk.hpp"

#include "base/units.hpp"
#include "collections/index_entries.hpp"
#include "store/tables/records.hpp"

namespace outboxd {
namespace {

constexpr int turn_records_max = 256;
constexpr std::size_t turn_bytes_max = 256 * kib;

}  // namespace

bool Walk::take_turn(Database& database, const Visit& visit) {
  int records = 0;
  std::size_t bytes = 0;
  bool is_over = false;
  const auto meet = [&](Record* record) {
    bytes += record != nullptr ? record->data.text().size() : 0;
    ++records;
    if (record != nullptr && query_.takes(*record) && !visit(*record)) return false;
    is_over = records >= turn_records_max || bytes >= turn_bytes_max;
    return !is_over;
  };
  for (; !plan_.spans.empty(); plan_.spans.pop_back()) {
    KeySpan& span = plan_.spans.back();
    if (plan_.index == nullptr) {
      scan_records(database, {query_.collection, query_.id_prefix, after_id_, plan_.backward}, [&](Record record) {
        after_id_ = record.id;
        return meet(&record);
      });
    } else {
      scan_index(database, query_.collection, *plan_.index, KeySpan(span), plan_.backward,
                 [&](std::string_view key, Record* record) {
                   (plan_.backward ? span.below : span.from).assign(key).append(plan_.backward ? 0 : 1, '\0');
                   return meet(record);
                 });
    }
    if (is_over) return true;
  }
  return false;
}

}  // namespace outboxd
