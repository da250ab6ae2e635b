#include "store/migrations.hpp"
#include "base/mutex.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <vector>

#include "base/crypto.hpp"
#include "base/embedded.hpp"
#include "base/problem.hpp"
#include "store/change_log.hpp"
#include "store/checksums/table_sums.hpp"
#include "store/migrations/alert_quotes.hpp"
#include "store/migrations/as_if_upgraded.hpp"
#include "store/migrations/destination_forms.hpp"
#include "store/migrations/first_checksums.hpp"
#include "store/tables/counters.hpp"
#include "store/tables/destinations.hpp"
#include "store/tables/erased.hpp"

namespace outboxd {

EmbeddedFiles migration_files();

namespace {

/// "obxd"
constexpr std::int64_t application_id = 0x6F627864;
constexpr std::int64_t first_format_with_instant_keys = 16;

std::string host_name() {
  std::array<char, 65> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

void furnish(Database& database, Random& random) {
  database.script(fmt::format("PRAGMA application_id = {}", application_id));
  write_property(database, "history", hex_encode(random.bytes(16)));
  write_property(database, "source", host_name() + '-' + base32_digits(random.next(), 6));
  const StoredDestination search{.name = "search", .spec = JsonText::trusted(R"({"kind":"index"})")};
  save_destination(database, search, JsonText::trusted(R"({"collections":["*"],"where":null})"), Seq{1});
  note_destinations_upgraded(database);
}

/// Summing a damaged table afresh would hide the damage, and overwrite the spares that can mend it.
std::vector<CheckedTable> tables_to_sum(Database& database, bool may_have_lost_rows) {
  const AsIfUpgraded upgraded(database);
  std::vector<CheckedTable> trusted;
  // Whoever forgot them may not have finished its changes.
  if (are_table_sums_forgotten(database)) return trusted;
  for (const CheckedTable& table : checked_tables()) {
    const TableSum sum = check_table_sum(database, table);
    if (sum == TableSum::whole || (sum == TableSum::absent && !may_have_lost_rows)) trusted.push_back(table);
  }
  return trusted;
}

bool upgrade(Database& database, Random& random, const KeyRing* keys, bool may_have_lost_rows) {
  const auto version = checked_version(database);
  const bool is_new = version == 0;
  const bool upgrades_destinations = !is_new && keys != nullptr && !are_destinations_upgraded(database);
  if (version == latest_format() && !upgrades_destinations) return false;
  const bool lacks_checksums = !is_new && may_lack_checksums(database);
  const auto trusted = is_new ? std::vector(checked_tables().begin(), checked_tables().end())
                              : tables_to_sum(database, may_have_lost_rows);
  const auto quoting_alerts = is_new ? std::vector<Seq>() : find_quoting_alerts(database);
  ErasedDigests retained_notices;
  if (!is_new && !remembers_erasures(database)) retained_notices.load(database);

  database.script("BEGIN IMMEDIATE");
  for (const EmbeddedFile& file : migration_files().subspan(static_cast<std::size_t>(version))) {
    database.script(std::string(file.content));
  }
  if (version < first_format_with_witnesses) store_first_counter_checksums(database);
  if (is_new) furnish(database, random);
  if (version < first_format_with_instant_keys && database.integer("SELECT 1 FROM record_indexes")) {
    write_counter(database, "indexes_unproved", 1);
  }
  if (lacks_checksums) store_first_checksums(database);
  unquote_alerts(database, quoting_alerts);
  if (!retained_notices.all().empty()) {
    retained_notices.save(database);
    add_to_counter(database, "erasures_ended", 1);
  }
  if (upgrades_destinations) upgrade_destinations(database, *keys);
  break_change_log(database);
  for (const CheckedTable& table : trusted) sum_table_afresh(database, table);
  database.script(fmt::format("PRAGMA user_version = {}; COMMIT", latest_format()));
  return is_new;
}

}  // namespace

std::int64_t latest_format() { return std::ssize(migration_files()); }

void refuse_newer(std::int64_t version) {
  throw Problem(
      code::storage_error,
      fmt::format("The database is from a newer version of outboxd: it has format {}, and this version reads up to {}",
                  version, latest_format()),
      "Run the newer version, or restore a backup made by this one.");
}

void lay_out_pages(Database& database, std::int64_t page_bytes) {
  database.script(fmt::format("PRAGMA page_size = {}; PRAGMA auto_vacuum = INCREMENTAL", page_bytes));
}

void make_tables(Database& database, std::int64_t version, std::int64_t page_bytes) {
  lay_out_pages(database, page_bytes);
  database.script(fmt::format("BEGIN; PRAGMA application_id = {}", application_id));
  for (const EmbeddedFile& file : migration_files().first(static_cast<std::size_t>(version))) {
    database.script(std::string(file.content));
  }
  database.script(fmt::format("PRAGMA user_version = {}; COMMIT", version));
}

const Definitions& definitions_of(std::int64_t format) {
  static Mutex mutex;
  static std::map<std::int64_t, Definitions> by_format;
  const Lock lock(mutex);
  if (const auto known = by_format.find(format); known != by_format.end()) return known->second;
  Database model(":memory:", Database::Access::read_write);
  make_tables(model, format);
  Definitions definitions;
  for (Rows rows = model.query("SELECT type, name, tbl_name, sql FROM sqlite_schema"); rows.next();) {
    definitions[rows.string(1)] = rows.row();
  }
  return by_format[format] = std::move(definitions);
}

std::int64_t checked_version(Database& database) {
  if (database.integer("SELECT count(*) FROM sqlite_schema") == 0) return 0;
  if (database.integer("PRAGMA application_id") != application_id) {
    throw Problem(code::storage_error, "This SQLite database was not made by outboxd");
  }
  const auto version = database.integer("PRAGMA user_version").value_or(0);
  if (version > latest_format()) refuse_newer(version);
  return version;
}

bool migrate(Database& database, Random& random, const KeyRing* keys) { return upgrade(database, random, keys, false); }

void migrate_salvaged(Database& database) { upgrade(database, system_random(), nullptr, true); }

}  // namespace outboxd
