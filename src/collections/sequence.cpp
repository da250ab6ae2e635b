#include "collections/sequence.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "model/limits.hpp"
#include "store/tables/counters.hpp"
#include "store/tables/sequences.hpp"

namespace outboxd {

std::string sequence_id(std::int64_t number) { return fmt::format("{:010}", number); }

std::optional<std::int64_t> number_of_id(std::string_view id) {
  const auto number = parse_integer(id);
  return number > 0 && number <= limits::sequence_max ? number : std::nullopt;
}

std::int64_t next_in_sequence(Database& database, const std::string& collection) {
  const std::int64_t own = read_counter(database, sequence_counter(collection));
  return own > 0 ? own : std::max<std::int64_t>(1, read_counter(database, sequence_counter(Sequences::others)));
}

void set_next_in_sequence(Transaction& transaction, const std::string& collection, std::int64_t number) {
  store_sequence(transaction.database(), collection, number);
}

void pass_in_sequence(Transaction& transaction, const std::string& collection, std::int64_t number) {
  if (next_in_sequence(transaction.database(), collection) <= number) {
    set_next_in_sequence(transaction, collection, number + 1);
  }
}

std::int64_t first_free_in_sequence(Database& database, const std::string& collection) {
  std::int64_t number = next_in_sequence(database, collection);
  const std::string first = sequence_id(number);
  Rows taken = database.query("SELECT id FROM records WHERE collection = ? AND id >= ? ORDER BY id", collection, first);
  for (std::string id = first; taken.next() && taken.text(0) <= id;) {
    if (taken.text(0) == id) id = sequence_id(++number);
  }
  return number;
}

}  // namespace outboxd
