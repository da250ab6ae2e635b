#include "repair/opening.hpp"

#include <fmt/core.h>
#include <sqlite3.h>

#include <filesystem>
#include <fstream>

#include "base/log.hpp"
#include "base/text.hpp"
#include "repair/repair.hpp"
#include "sqlite/file_format/page_file.hpp"
#include "store/checksums/table_sums.hpp"
#include "store/migrations.hpp"
#include "store/migrations/first_checksums.hpp"
#include "store/tables/sequences.hpp"

namespace outboxd {
namespace {

namespace fs = std::filesystem;

/// It outlives a repair that is cut short, so that the next start takes that up again.
std::string reminder_in(const DataFolder& folder) { return folder.path + "/needs-survey"; }

[[noreturn]] void refuse_lost_database(const DataFolder& folder) {
  throw Problem(
      code::data_damaged,
      fmt::format("{} is {}, although this folder has been used", folder.database(),
                  path_exists(folder.database()) ? "empty" : "missing"),
      fmt::format(
          "Restore a backup with: outboxd restore FILE --data-dir {0} --force. To begin afresh on purpose, move "
          "{0} away or empty it.",
          folder.path));
}

bool has_been_used(const DataFolder& folder) { return path_exists(folder.queue()) || path_exists(folder.search()); }

/// Replays what SQLite would not, and takes the log out of its sight.
void rescue_log(const DataFolder& folder, WallTime now) try {
  const PageFile pages(folder.database());
  const WalScan& log = pages.log();
  if (!log.misleads) return;
  if (!log.damage.empty()) ask_for_survey_at_start(folder, log.damage);
  pages.fold_log();
  const std::string path = folder.database() + "-wal";
  if (log.damage.empty()) {
    log::warn("{} is damaged, but all that it held is in the database", path);
    remove_path(path);
  } else if (path_exists(path)) {
    const std::string aside = make_aside_folder(folder, now);
    fs::rename(path, aside + "/outboxd.db-wal");
    sync_path(aside);
  }
  remove_path(folder.database() + "-shm");
  sync_path(folder.path);
} catch (const fs::filesystem_error& error) {
  throw storage_problem("move the damaged log aside", error.code().value());
}

/// Empty for a database with nothing in it.
std::optional<Survey> look_over(const DataFolder& folder, bool wholly) {
  const std::string header = PageFile(folder.database()).page(1);
  // SQLite would open it, but only to read.
  if (big_endian(header, 18, 1) > 2) return Survey{{"The header of the database is damaged"}, true};
  Database database(folder.database(), Database::Access::read_only);
  bool met_damage = false;
  database.on_damage([&](const std::string& /*what*/) { met_damage = true; });
  try {
    if (checked_version(database) == 0) return std::nullopt;
    // The migration will read every row, and must not meet a damaged page.
    wholly = wholly || may_lack_checksums(database);
  } catch (const Problem& problem) {
    const int result = sqlite3_errcode(database.handle());
    if (met_damage || result == SQLITE_ERROR) return Survey{{problem.what()}, true};
    // Such as a full disk, or a journal that only a writer can roll back.
    if (result != SQLITE_OK) return Survey();
    throw Problem(problem.code, problem.within(folder.database()).what(),
                  problem.hint + (problem.hint.empty() ? "" : " ") + "If the file is damaged, try outboxd salvage.");
  }
  Survey found = survey(database, wholly ? Depth::whole : Depth::start);
  return wholly || found.findings.empty() ? found : survey(database, Depth::whole);
}

Mended repair(const Survey& found, const RepairRules& rules, const std::string& vfs) {
  if (found.pages_are_broken) return replace_unopened(rules);
  Database database(rules.folder.database(), Database::Access::read_write, vfs);
  migrate(database, system_random());
  return mend_in_place(database, found, rules);
}

void skip_ids_of_lost_commits(const StoreSettings& settings) {
  Database database(settings.folder.database(), Database::Access::read_write, settings.vfs);
  keep_table_sums(database);
  database.run("BEGIN IMMEDIATE");
  skip_lost_ids(database);
  database.run("COMMIT");
}

}  // namespace

std::vector<std::string> marks_of_repair(const DataFolder& folder) {
  return {reminder_in(folder), replacement_in(folder)};
}

std::string database_to_start_from(const DataFolder& folder) {
  return path_exists(replacement_in(folder)) ? replacement_in(folder) : folder.database();
}

void ask_for_survey_at_start(const DataFolder& folder, const std::string& loss) {
  const std::string path = reminder_in(folder);
  if (!(std::ofstream(path, std::ios::app) << loss << '\n' << std::flush))
    throw storage_problem("write " + path, errno);
  sync_path(path);
  sync_path(folder.path);
}

void make_fit_to_open(const StoreSettings& settings, WallTime now) {
  const DataFolder& folder = settings.folder;
  finish_replacing(folder, now);
  if (file_bytes(folder.database()) == 0) {
    if (has_been_used(folder) || file_bytes(folder.database() + "-wal") > 0) refuse_lost_database(folder);
    return;
  }
  rescue_log(folder, now);

  const bool reminded = path_exists(reminder_in(folder));
  const auto found = look_over(folder, reminded);
  if (!found && has_been_used(folder)) refuse_lost_database(folder);
  RepairRules rules{folder, settings.disk.measure_free ? settings.disk.measure_free() : free_bytes(folder.path), now};
  std::ifstream reminder(reminder_in(folder));
  for (std::string loss; std::getline(reminder, loss);) {
    if (!loss.empty()) rules.known.lines.push_back({printable(loss), true});
  }
  if (found && (!found->findings.empty() || !rules.known.lines.empty())) {
    if (!found->findings.empty())
      log::error("The database is damaged, and is being repaired: {}", found->findings.front());
    log_mended(repair(*found, rules, settings.vfs));
    if (!rules.known.lines.empty()) skip_ids_of_lost_commits(settings);
  }
  if (reminded) remove_path(reminder_in(folder));
}

}  // namespace outboxd
