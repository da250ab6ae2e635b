#include "store/inspection.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>

#include "base/text.hpp"
#include "store/schema.hpp"

namespace outboxd {
namespace {

constexpr int findings_per_query_max = 10;

// Each row of each query is one finding.

constexpr auto damage_queries = std::to_array({
    "SELECT integrity_check FROM pragma_integrity_check(10) WHERE integrity_check != 'ok'",
    // SQLite keeps no checksums, so its own check passes over damage inside a value.
    "SELECT printf('The record %s/%s is not JSON', collection, id) FROM records WHERE NOT json_valid(data)",
    "SELECT printf('Event %d is not JSON', seq) FROM outbox WHERE ref IS NULL AND NOT json_valid(coalesce(body, ''))",
    "SELECT printf('The destination %s is not JSON', name) FROM destinations WHERE NOT json_valid(spec)",
});

constexpr auto inconsistency_queries = std::to_array({
    R"(SELECT printf('A row of %s refers to a destination that is gone', "table") FROM pragma_foreign_key_check)",
    R"(SELECT printf('The destination %s has no progress or no filter', name) FROM destinations
       WHERE id NOT IN (SELECT destination FROM progress) OR id NOT IN (SELECT destination FROM filters))",
    R"(SELECT printf('Entry %d repeats event %d, which is gone', seq, ref) FROM outbox
       WHERE ref IS NOT NULL AND ref NOT IN (SELECT seq FROM outbox))",
    R"(SELECT printf('Dead letter %d holds event %d, which is gone', id, event_seq) FROM dead_letters
       WHERE event_seq NOT IN (SELECT seq FROM outbox))",
    R"(SELECT printf('The counter %s says %d, but a recount gives %d', name, sum(kept), sum(found)) FROM (
         SELECT name, value AS kept, 0 AS found FROM counters WHERE name GLOB 'records/*' OR name = 'events_bytes'
         UNION ALL SELECT 'records/' || collection, 0, count(*) FROM records GROUP BY collection
         UNION ALL SELECT 'events_bytes', 0, coalesce(sum(bytes), 0) FROM outbox)
       GROUP BY name HAVING sum(kept) != sum(found))",
    R"(SELECT printf('The counter of dead letters of %s says %d, but a recount gives %d', name, dead, found) FROM (
         SELECT name, dead, (SELECT count(*) FROM dead_letters WHERE destination = d.id) AS found
         FROM destinations d JOIN progress ON destination = d.id)
       WHERE dead != found)",
    R"(SELECT printf('The counter last_seq is behind seq %d, which is in use', used) FROM (
         SELECT max(seq) AS used FROM outbox UNION SELECT max(seq) FROM records)
       WHERE used > coalesce((SELECT value FROM counters WHERE name = 'last_seq'), 0))",
});

template <typename Queries>
std::vector<std::string> findings_of(Database& database, const Queries& queries) {
  std::vector<std::string> findings;
  try {
    for (const char* query : queries) {
      Rows rows = database.query(query);
      for (int found = 0; found < findings_per_query_max && rows.next(); ++found) {
        findings.push_back(printable(rows.text(0)));
      }
    }
  } catch (const Problem& problem) {
    if (!problem.is(code::storage_error)) throw;
    findings.emplace_back(problem.what());
  }
  return findings;
}

}  // namespace

std::unique_ptr<Database> open_to_inspect(const DataFolder& folder) {
  const std::string path = folder.database();
  if (access(path.c_str(), R_OK) != 0) {
    throw Problem(code::storage_error, storage_problem("read " + path, errno).what(),
                  "Name the data folder with --data-dir, and run this as the user who owns it.");
  }
  // Even a read-only connection would otherwise rewrite the log's index.
  const std::string name = path_exists(path + "-shm") ? "file:" + percent_encode(path) + "?readonly_shm=1" : path;
  auto database = std::make_unique<Database>(name, Database::Access::read_only);
  try {
    if (checked_version(*database) == 0) throw Problem(code::storage_error, "The database is empty");
  } catch (const Problem& problem) {
    throw problem.within(path);
  }
  return database;
}

std::vector<std::string> find_damage(Database& database) { return findings_of(database, damage_queries); }

std::vector<std::string> find_inconsistencies(Database& database) {
  return findings_of(database, inconsistency_queries);
}

std::string describe_contents(Database& database) {
  const auto count = [&](std::string_view noun, const char* query) {
    return counted(database.integer(query).value_or(0), noun);
  };
  return fmt::format("{}, {}, {} and {}", count("record", "SELECT count(*) FROM records"),
                     count("event", "SELECT count(*) FROM outbox WHERE target IS NULL"),
                     count("destination", "SELECT count(*) FROM destinations"),
                     count("dead letter", "SELECT count(*) FROM dead_letters"));
}

}  // namespace outboxd
