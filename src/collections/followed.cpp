#include "collections/followed.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "collections/catalog.hpp"
#include "model/at_most.hpp"
#include "store/tables/counters.hpp"

namespace outboxd {
namespace {

/// Those that were written here, and those of a peer that was forgotten. A copy of a followed box can be had again.
std::int64_t count_own_records(Database& database, const std::string& collection) {
  return database
      .integer("SELECT count(*) FROM records WHERE collection = ? AND (source IS NULL OR instr(id, source || '~') = 1)",
               collection)
      .value();
}

}  // namespace

std::map<std::string, std::string> followed_collections(Database& database) {
  std::map<std::string, std::string> followed;
  Rows rows = database.query("SELECT substr(name, 10), value FROM properties WHERE name GLOB 'followed/*'");
  while (rows.next()) followed[rows.string(0)] = rows.string(1);
  return followed;
}

void check_following(Database& database, const std::map<std::string, Following>& wanted) {
  const auto before = followed_collections(database);
  auto after = before;
  std::erase_if(after, [&](const auto& each) { return wanted.contains(each.second); });
  for (const auto& [source, following] : wanted) {
    std::int64_t own = 0;
    for (const std::string& collection : following.collections) {
      if (const auto [taken, is_new] = after.emplace(collection, source); !is_new) {
        throw Problem(code::source_conflict,
                      fmt::format("The source {} follows {} already, so {} cannot", taken->second, collection, source),
                      fmt::format("Delete or change {} first, on a running box.", taken->second));
      }
      if (database.integer("SELECT 1 FROM peer_collections WHERE collection = ?", collection)) {
        throw Problem(
            code::source_conflict,
            fmt::format("Peers mirror {} to this box, and following it would remove their records", collection));
      }
      if (!before.contains(collection)) own += count_own_records(database, collection);
    }
    if (own > following.at_most) {
      throw TooManyRecords(own, fmt::format("replaced by those that the source {} follows", source), following.at_most);
    }
  }
}

void set_followed(Transaction& transaction, const std::string& source, const std::vector<std::string>& collections) {
  Database& database = transaction.database();
  for (const auto& [collection, follower] : followed_collections(database)) {
    if (follower != source || std::ranges::count(collections, collection) > 0) continue;
    database.run("DELETE FROM properties WHERE name IN ('followed/' || ?1, 'upstream/' || ?1)", collection);
  }
  for (const std::string& collection : collections) write_property(database, "followed/" + collection, source);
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
