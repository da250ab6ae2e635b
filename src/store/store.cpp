#include "store/store.hpp"

#include <sqlite3.h>

#include "store/checksums/table_sums.hpp"
#include "store/migrations.hpp"
#include "store/tables/counters.hpp"
#include "store/tables/periods.hpp"
#include "store/tables/sealed_secrets.hpp"

namespace outboxd {
namespace {

bool prepare(Database& database, const std::string& path, const StoreSettings& settings, Random& random) try {
  // Keeping the log's files lets the database open on a full disk, and read-only while no server runs.
  int keep = 1;
  sqlite3_file_control(database.handle(), "main", SQLITE_FCNTL_PERSIST_WAL, &keep);
  const bool is_empty = checked_version(database) == 0;
  if (settings.needs_key && !is_empty) require_key(database, settings.keys);
  if (is_empty) lay_out_pages(database, settings.page_bytes);
  // Debian's build would overwrite every freed page with zeros. The log keeps room for a large commit on top of a
  // checkpoint's worth, since a sync is slower where the file has grown. The cache is small, as the kernel's stands
  // behind it, but a large commit may outgrow it.
  database.script(R"(
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA foreign_keys = ON;
    PRAGMA secure_delete = OFF;
    PRAGMA temp_store = MEMORY;
    PRAGMA cache_size = -2048;
    PRAGMA cache_spill = -8192;
    PRAGMA journal_size_limit = 25165824;
  )");
  // A killed process may have left commits that were never synced. Nothing may be delivered from them until they are.
  sqlite3_wal_checkpoint_v2(database.handle(), nullptr, SQLITE_CHECKPOINT_PASSIVE, nullptr, nullptr);
  const bool is_new = migrate(database, random, settings.needs_key ? &settings.keys : nullptr);
  keep_table_sums(database);
  return is_new;
} catch (const Problem& problem) {
  throw problem.within(path);
}

}  // namespace

Store::Store(StoreSettings settings, const Clock& clock, Random& random)
    : settings_(std::move(settings)),
      disk_(folder().path, settings_.disk),
      vfs_(settings_.vfs),
      database_(folder().database(), Database::Access::read_write, vfs_.name()),
      is_new_(prepare(database_, folder().database(), settings_, random)),
      clock_(clock, load_clock(database_), settings_.clock),
      source_(settings_.source.empty() ? read_property(database_, "source") : settings_.source),
      lineage_(read_property(database_, "history")),
      readers_(folder().database(), settings_.vfs, damage_signs_),
      writer_(database_, disk_, clock_, random, source_, settings_.vfs) {
  database_.on_damage([this](const std::string& what) { damage_signs_.raise(what); });
}

}  // namespace outboxd
