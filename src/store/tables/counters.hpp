// The database's named numbers and texts.
#pragma once

#include <optional>
#include <string>

#include "sqlite/database.hpp"

namespace outboxd {

/// About 140 years. A later box time can only come from damage.
inline constexpr std::int64_t box_time_max = std::int64_t{1} << 42;

/// A row of `counters` as it was read, sound or not. It holds its value three times, so that any two prove it.
struct CounterRow {
  std::string name;
  std::int64_t value = 0;
  std::int64_t spare = 0;
  /// The value plus a hash of the name.
  std::int64_t checksum = 0;

  /// `rows` selects `*`. A row of a format that had only the value counts as sound.
  static CounterRow read(const Rows& rows);

  bool is_sound() const { return value == spare && proven_as(name) == value; }
  /// The value that the checksum proves, if the row was written under that name.
  std::optional<std::int64_t> proven_as(std::string_view written_name) const;
};

/// Zero where there is none. Never gives an altered value: a damaged one is reported, and then either proved by the
/// rest of its row, or `data_damaged` is thrown.
std::int64_t read_counter(Database& database, std::string_view name);
/// The same without what the `Tail` adds.
std::int64_t read_stored_counter(Database& database, std::string_view name);
/// For a repair: empty where there is none, or where it cannot be proved.
std::optional<std::int64_t> find_counter(Database& database, std::string_view name);
void write_counter(Database& database, std::string_view name, std::int64_t value);
/// A damaged counter stays so.
void add_to_counter(Database& database, std::string_view name, std::int64_t change);

/// Empty where there is none.
std::string read_property(Database& database, std::string_view name);
void write_property(Database& database, std::string_view name, std::string_view value);

}  // namespace outboxd
