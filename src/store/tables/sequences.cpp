#include "store/tables/sequences.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "base/text.hpp"
#include "model/limits.hpp"
#include "store/checksums/table_sums.hpp"
#include "store/tables/counters.hpp"

namespace outboxd {
namespace {

constexpr std::string_view counter_prefix = "sequence/";
/// A sequence that stands here has run out.
constexpr std::int64_t next_max = limits::sequence_max + 1;
constexpr std::int64_t margin = 100'000;

}  // namespace

std::string sequence_counter(const std::string& collection) { return std::string(counter_prefix) + collection; }

std::optional<std::string> collection_of_counter(std::string_view name) {
  return name.starts_with(counter_prefix) ? std::optional(std::string(name.substr(counter_prefix.size())))
                                          : std::nullopt;
}

void store_sequence(Database& database, const std::string& collection, std::int64_t next) {
  const std::string name = sequence_counter(collection);
  write_counter(database, name, next);
  const std::int64_t reached = next / margin * margin;
  if (reached > 0 && reached > parse_integer(read_property(database, name)))
    write_property(database, name, std::to_string(reached));
}

std::int64_t past_lost_sequence(Database& database, const std::string& collection, std::int64_t highest) {
  const std::string name = sequence_counter(collection);
  highest = std::max(highest, parse_integer(read_property(database, name)).value_or(0));
  // The properties may have been lost with the counters, and are mended after them.
  for (const SqlRow& spare : read_spares(database, *find_checked_table("properties"))) {
    if (spare.size() == 2 && spare[0].bytes == name)
      highest = std::max(highest, parse_integer(spare[1].bytes).value_or(0));
  }
  return std::min(past_unknown_ids(std::min(highest, next_max)), next_max);
}

std::int64_t past_unknown_ids(std::int64_t known) {
  constexpr std::int64_t step = 1'000'000;
  return (known + margin + step - 1) / step * step;
}

std::int64_t Sequences::of(const std::string& collection) const {
  auto found = next.find(collection);
  if (found == next.end()) found = next.find(others);
  return found == next.end() ? 1 : found->second;
}

bool Sequences::covers(const Sequences& twins) const {
  return std::ranges::all_of(twins.next, [&](const auto& twin) { return of(twin.first) >= twin.second; });
}

void Sequences::add_counter(std::string_view name, std::int64_t value) {
  const auto collection = collection_of_counter(name);
  if (!collection || value < 1 || value > next_max) return;
  std::int64_t& highest = next[*collection];
  highest = std::max(highest, value);
}

void Sequences::pass(const Sequences& twins) {
  auto passed = next;
  passed.insert(twins.next.begin(), twins.next.end());
  for (auto& [collection, number] : passed) number = std::max(of(collection), twins.of(collection));
  next = std::move(passed);
}

void Sequences::skip_unknown_ids() {
  next.try_emplace(others, 1);
  for (auto& [collection, number] : next) number = std::min(past_unknown_ids(number), next_max);
}

void Sequences::save(Database& database) const {
  for (const auto& [collection, number] : next) store_sequence(database, collection, number);
}

void skip_lost_ids(Database& database) {
  Sequences sequences;
  for (Rows rows = database.query("SELECT name, value FROM counters"); rows.next();) {
    sequences.add_counter(rows.text(0), rows.integer(1));
  }
  sequences.skip_unknown_ids();
  sequences.save(database);
  log::warn("The lost writes may have given ids, so every sequence skips to its next million");
}

}  // namespace outboxd
