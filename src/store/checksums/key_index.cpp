#include "store/checksums/key_index.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "base/problem.hpp"
#include "store/checksums/table_sums.hpp"

namespace outboxd {

KeyIndex::KeyIndex(std::string table, std::initializer_list<std::string_view> columns) : table_(std::move(table)) {
  const std::string key = fmt::format("{}", fmt::join(columns, ", "));
  const std::string given = placeholders(columns.size());
  const std::string select = fmt::format("SELECT rowid, {0} FROM {1} WHERE ({0})", key, table_);
  select_up_to_ = fmt::format("{} <= ({}) ORDER BY {} DESC LIMIT 1", select, given, fmt::join(columns, " DESC, "));
  // The second may have turned into the first one's twin.
  select_from_ = fmt::format("{} >= ({}) ORDER BY {} LIMIT 2", select, given, key);
  select_at_ = fmt::format("{} = ({})", select, given);
  select_row_ = fmt::format("SELECT 1 FROM {} NOT INDEXED WHERE rowid = ? AND ({}) = ({})", table_, key, given);
}

bool KeyIndex::is_sound_at(Database& database, std::initializer_list<std::string_view> key) const {
  SqlRow values;
  for (const std::string_view part : key) values.push_back({SqlValue::Type::text, 0, std::string(part)});
  for (const std::string* select : {&select_up_to_, &select_from_}) {
    for (Rows entries = database.query(select->c_str(), values); entries.next();) {
      const SqlRow entry = entries.row();
      // SQLite passes over an entry that it cannot read, and may then come to the key that this one hides.
      const bool is_hidden = std::ranges::equal(std::span(entry).subspan(1), key, {}, &SqlValue::bytes) &&
                             !database.integer(select_at_.c_str(), values);
      if (!is_hidden && database.integer(select_row_.c_str(), entry)) continue;
      database.report_damage(fault());
      return false;
    }
  }
  return true;
}

void KeyIndex::require_sound_at(Database& database, std::initializer_list<std::string_view> key) const {
  if (!is_sound_at(database, key)) {
    throw Problem(code::storage_error, fault(), "It is being repaired. Try again shortly.");
  }
}

}  // namespace outboxd
