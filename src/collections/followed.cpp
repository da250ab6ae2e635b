#include "collections/followed.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "collections/catalog.hpp"
#include "store/tables/counters.hpp"

namespace outboxd {

std::map<std::string, std::string> followed_collections(Database& database) {
  std::map<std::string, std::string> followed;
  Rows rows = database.query("SELECT substr(name, 10), value FROM properties WHERE name GLOB 'followed/*'");
  while (rows.next()) followed[rows.string(0)] = rows.string(1);
  return followed;
}

std::int64_t count_own_records(Database& database, const std::string& collection) {
  return database.integer("SELECT count(*) FROM records WHERE collection = ? AND source IS NULL", collection).value();
}

void set_followed(Transaction& transaction, const std::string& source, const std::vector<std::string>& collections) {
  Database& database = transaction.database();
  for (const auto& [collection, follower] : followed_collections(database)) {
    const bool is_wanted = std::ranges::count(collections, collection) > 0;
    if (is_wanted && follower != source) {
      throw Problem(code::source_conflict, fmt::format("The source {} follows {} already", follower, collection));
    }
    if (!is_wanted && follower == source) {
      database.run("DELETE FROM properties WHERE name IN ('followed/' || ?1, 'upstream/' || ?1)", collection);
    }
  }
  for (const std::string& collection : collections) {
    if (database.integer("SELECT 1 FROM peer_collections WHERE collection = ?", collection)) {
      throw Problem(
          code::source_conflict,
          fmt::format("Peers mirror {} to this box, and following it would remove their records", collection));
    }
    write_property(database, "followed/" + collection, source);
  }
  revise_catalog(database);
}

std::vector<std::string> upstream_of(Database& database, const std::string& collection) {
  const std::string marks = read_property(database, "upstream/" + collection);
  if (marks.empty()) return {};
  const auto parts = split(marks, ' ');
  return {parts.begin(), parts.end()};
}

void set_upstream(Transaction& transaction, const std::string& collection, const std::vector<std::string>& boxes) {
  write_property(transaction.database(), "upstream/" + collection, join({boxes.begin(), boxes.end()}, " "));
}

}  // namespace outboxd
