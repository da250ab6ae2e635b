#include "delivery/relay.hpp"

#include <algorithm>

#include "store/tables/outbox.hpp"

namespace outboxd {
namespace {

constexpr std::size_t step_entries_max = 500;
constexpr std::size_t step_deliveries_max = 4000;
constexpr std::size_t step_bytes_max = mib;

}  // namespace

FanOut fan_out(Database& database, const Intakes& intakes, Seq after, Seq last, const OnEntry& on_entry) {
  FanOut result{std::vector<std::vector<Owed>>(intakes.size()), last};
  std::size_t entries = 0;
  std::size_t deliveries = 0;
  std::size_t bytes = 0;
  std::vector<std::size_t> takers;

  scan_every_entry(database, after, [&](Entry entry) {
    if (entry.seq > last) return false;
    takers.clear();
    for (std::size_t index = 0; index < intakes.size(); ++index) {
      if (!intakes[index]->takes(entry)) continue;
      result.owed[index].push_back(intakes[index]->delivery_of(entry));
      takers.push_back(index);
    }
    if (std::ranges::any_of(intakes, [&](const auto& intake) { return intake->may_end_a_delay(entry); }))
      result.changes.push_back(entry);
    deliveries += takers.size();
    bytes += entry.event.body.size() + entry.event.change.size();
    const bool enough = ++entries == step_entries_max || deliveries >= step_deliveries_max || bytes >= step_bytes_max;
    if (enough) result.reached = entry.seq;
    if (on_entry && !takers.empty()) on_entry(std::move(entry), takers);
    return !enough;
  });
  return result;
}

}  // namespace outboxd
