#include "repair/repair.hpp"

#include <fmt/core.h>
#include <sqlite3.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <span>

#include "base/log.hpp"
#include "base/units.hpp"
#include "repair/salvage.hpp"
#include "sqlite/draft_file.hpp"
#include "store/change_log.hpp"
#include "store/tables/counters.hpp"

namespace outboxd {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t aside_folders_max = 3;
constexpr std::size_t lines_logged_max = 20;

void refuse_to_lose_settings(const Mended& mended, const DataFolder& folder) {
  if (!mended.settings_are_lost) return;
  throw Problem(
      code::data_damaged, fmt::format("{} is damaged, its destinations or tokens included", folder.database()),
      fmt::format("Restore a backup with outboxd restore --force, or save what is left with outboxd salvage {} "
                  "--data-dir NEW_FOLDER.",
                  folder.path));
}

Mended salvage_into(const DraftFile& draft, const PageFile& pages, const RepairRules& rules) {
  OutsideFacts known = rules.known;
  known.lines.push_back(
      {"Pages of outboxd.db were damaged, so it was written afresh from the rows that could be read"});
  Mended mended;
  try {
    mended = salvage(pages, draft.path(), std::move(known), rules.now);
  } catch (const Problem& problem) {
    if (problem.is(code::disk_full)) throw;
    throw Problem(code::data_damaged, fmt::format("{} is damaged: {}", rules.folder.database(), problem.what()),
                  "Restore a backup with outboxd restore --force.");
  }
  refuse_to_lose_settings(mended, rules.folder);
  return mended;
}

void overwrite(Database& database, const std::string& source_path) {
  const Database source(source_path, Database::Access::read_only);
  // A file that is shorter than its header says could not be written to otherwise.
  sqlite3_db_config(database.handle(), SQLITE_DBCONFIG_WRITABLE_SCHEMA, 1, nullptr);
  sqlite3_backup* copying = sqlite3_backup_init(database.handle(), "main", source.handle(), "main");
  const int result = copying == nullptr ? SQLITE_ERROR : sqlite3_backup_step(copying, -1);
  sqlite3_backup_finish(copying);
  sqlite3_db_config(database.handle(), SQLITE_DBCONFIG_WRITABLE_SCHEMA, 0, nullptr);
  if (result == SQLITE_DONE) return;
  throw Problem(result == SQLITE_FULL ? code::disk_full : code::storage_error,
                fmt::format("The database cannot be rewritten while it is in use: {}", sqlite3_errstr(result)),
                "The next start repairs it.");
}

/// Foreign keys are off for as long as it lives, and what was not committed is rolled back.
class RepairTransaction {
 public:
  explicit RepairTransaction(Database& database) : database_(database) {
    sqlite3_db_config(database.handle(), SQLITE_DBCONFIG_ENABLE_FKEY, 0, nullptr);
  }
  RepairTransaction(const RepairTransaction&) = delete;
  ~RepairTransaction() {
    database_.roll_back();
    sqlite3_db_config(database_.handle(), SQLITE_DBCONFIG_ENABLE_FKEY, 1, nullptr);
  }

 private:
  Database& database_;
};

}  // namespace

bool has_room_to_salvage(const RepairRules& rules, int copies) {
  return rules.room_bytes >= copies * sqlite_file_bytes(rules.folder.database());
}

Problem no_room_to_salvage(const RepairRules& rules, int copies) {
  return {code::disk_full,
          fmt::format("Pages of outboxd.db are damaged, and repairing it needs {} more free space",
                      format_size(copies * sqlite_file_bytes(rules.folder.database()) - rules.room_bytes)),
          "Free that much, or run outboxd salvage with a folder on another disk."};
}

Mended mend_in_place(Database& database, const Survey& survey, const RepairRules& rules) {
  const RepairTransaction transaction(database);
  database.run("BEGIN IMMEDIATE");
  DamagedRows damaged_rows{.known = rules.known};
  // Read again, since they may have been replaced or pruned since the survey.
  for (const std::int64_t rowid : survey.unsound_records) {
    if (Rows rows = database.query("SELECT * FROM records WHERE rowid = ?", rowid); rows.next()) {
      damaged_rows.records.push_back(RecordRow::read(rows));
    }
  }
  for (const Seq seq : survey.unsound_entries) {
    if (auto row = EntryRow::find(database, seq)) damaged_rows.entries.push_back(std::move(*row));
  }
  Mended mended = mend(database, std::move(damaged_rows), rules.now);
  refuse_to_lose_settings(mended, rules.folder);
  database.run("COMMIT");
  return mended;
}

Mended rewrite_in_use(Database& database, const RepairRules& rules) {
  DraftFile::remove_leftovers(rules.folder.database());
  const DraftFile draft(rules.folder.database());
  // The index of the log knows each frame's page, even where the frame has lost its header.
  sqlite3_wal_checkpoint_v2(database.handle(), nullptr, SQLITE_CHECKPOINT_TRUNCATE, nullptr, nullptr);
  const PageFile pages(database);
  Mended mended = salvage_into(draft, pages, rules);
  if (has_room_to_salvage(rules, 4)) pages.copy_to(make_aside_folder(rules.folder, rules.now) + "/outboxd.db");
  overwrite(database, draft.path());
  return mended;
}

Mended replace_unopened(const RepairRules& rules) {
  if (!has_room_to_salvage(rules, 1)) throw no_room_to_salvage(rules, 1);
  DraftFile::remove_leftovers(rules.folder.database());
  DraftFile draft(replacement_in(rules.folder));
  Mended mended = salvage_into(draft, PageFile(rules.folder.database()), rules);
  give_to_owner_of(rules.folder.path, draft.path());
  draft.give_name();
  finish_replacing(rules.folder, rules.now);
  return mended;
}

std::string replacement_in(const DataFolder& folder) { return folder.database() + ".salvaged"; }

void finish_replacing(const DataFolder& folder, WallTime now) try {
  if (!path_exists(replacement_in(folder))) return;
  const fs::path aside = make_aside_folder(folder, now);
  for (const char* ending : {"-shm", "-wal", ""}) {
    const fs::path path = folder.database() + ending;
    if (path_exists(path)) fs::rename(path, aside / path.filename());
  }
  sync_path(aside);
  sync_path(folder.path);
  fs::rename(replacement_in(folder), folder.database());
  sync_path(folder.path);
} catch (const fs::filesystem_error& error) {
  throw storage_problem("replace " + folder.database(), error.code().value());
}

Mended pass_over_unreadable(Database& database, const RepairRules& rules) {
  const RepairTransaction transaction(database);
  const auto stretches = find_unreadable_entries(PageFile(database), database);
  Mended mended;
  database.run("BEGIN IMMEDIATE");
  for (const Stretch& stretch : stretches) {
    if (database.integer("SELECT 1 FROM damage WHERE first_seq = ? AND last_seq = ? AND damaged", stretch.first,
                         stretch.second)) {
      continue;
    }
    Damage& line = mended.lines.emplace_back(lost_events(stretch, Seq{read_counter(database, "pruned_through")}));
    line.found_at = rules.now;
    list_damage(database, line);
    write_counter(database, "removed_through",
                  std::max(read_counter(database, "removed_through"), number(stretch.second)));
  }
  break_change_log(database);
  database.run("COMMIT");
  return mended;
}

std::string make_aside_folder(const DataFolder& folder, WallTime now) {
  std::string path = fmt::format("{}/damaged-{}", folder.path, format_time_for_file(now));
  std::set<std::string> earlier;
  std::error_code unreadable;
  for (const auto& entry : fs::directory_iterator(folder.path, unreadable)) {
    if (entry.path().filename().string().starts_with("damaged-") && entry.path() != path) earlier.insert(entry.path());
  }
  for (; earlier.size() >= aside_folders_max; earlier.erase(earlier.begin())) remove_path(*earlier.begin());
  make_folder(path);
  log::warn("The damaged files are kept in {}", path);
  return path;
}

void log_mended(const Mended& mended) {
  for (const Damage& line : std::span(mended.lines).first(std::min(mended.lines.size(), lines_logged_max))) {
    line.lost ? log::error("{}", line.detail) : log::warn("{}", line.detail);
  }
  if (mended.lines.size() > lines_logged_max) log::warn("outboxd damage lists all {} findings", mended.lines.size());
}

}  // namespace outboxd
