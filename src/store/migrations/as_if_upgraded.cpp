#include "store/migrations/as_if_upgraded.hpp"

#include <fmt/core.h>

#include <array>

#include "base/problem.hpp"
#include "store/migrations.hpp"
#include "store/migrations/first_checksums.hpp"

namespace outboxd {
namespace {

/// A temporary view, which hides the file's table of the same name.
struct View {
  std::int64_t before_format;
  std::string_view name;
  std::string_view definition;
};

constexpr auto views = std::to_array<View>({
    {3, "counters",
     "AS SELECT * FROM main.counters UNION ALL SELECT 'removed_through', value FROM main.counters WHERE name = "
     "'last_seq'"},
    {3, "damage",
     "(id, detail, lost, damaged, record, first_seq, last_seq, found_at) AS SELECT 0, 0, 0, 0, 0, 0, 0, 0 WHERE 0"},
    {4, "tokens", "AS SELECT *, NULL AS allow, NULL AS expires_at FROM main.tokens"},
    {4, "revoked_tokens", "(digest) AS SELECT 0 WHERE 0"},
    {9, "heads", "AS SELECT * FROM main.held"},
    {first_format_with_witnesses, "sums",
     R"((name, sum, is_doubted) AS SELECT iif(name = 'seal/held', 'heads', substr(name, instr(name, '/') + 1)), value, 0
                                   FROM main.counters WHERE name GLOB 'seal/*' OR name GLOB 'sum/*')"},
});

}  // namespace

AsIfUpgraded::AsIfUpgraded(Database& database) : database_(database) {
  const std::int64_t format = checked_version(database);
  for (const View& view : views) {
    if (format >= view.before_format) continue;
    // Another that is still alive has made it.
    if (database.integer("SELECT 1 FROM temp.sqlite_schema WHERE name = ?", view.name)) continue;
    database.script(fmt::format("CREATE TEMP VIEW {} {}", view.name, view.definition));
    views_.emplace_back(view.name);
  }
}

AsIfUpgraded::~AsIfUpgraded() {
  try {
    for (const std::string& view : views_) database_.script("DROP VIEW IF EXISTS temp." + view);
  } catch (const Problem&) {
    // They end with the connection, and until then refuse any write to the tables that they hide.
  }
}

}  // namespace outboxd
