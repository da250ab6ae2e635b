#include "backup/backup.hpp"

#include <fmt/core.h>
#include <sqlite3.h>

#include <filesystem>

#include "base/units.hpp"
#include "repair/inspection.hpp"
#include "repair/salvage.hpp"
#include "sqlite/pages_read_ahead.hpp"
#include "sqlite/statement_check.hpp"
#include "store/disk.hpp"
#include "store/tables/outbox.hpp"

namespace outboxd {
namespace {

namespace fs = std::filesystem;

void refuse_if_cancelled(const BackupRules& rules) {
  if (rules.is_cancelled()) throw Problem(code::overloaded, "The backup was stopped before it was complete");
}

/// Page by page, which SQLite does without looking into them.
void copy_pages(Database& source, const std::string& path) {
  Database target(path, Database::Access::read_write);
  target.script("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF");
  sqlite3_backup* copying = sqlite3_backup_init(target.handle(), "main", source.handle(), "main");
  const int result = copying == nullptr ? SQLITE_ERROR : sqlite3_backup_step(copying, -1);
  sqlite3_backup_finish(copying);
  if (result == SQLITE_DONE) return;
  throw Problem(result == SQLITE_FULL ? code::disk_full : code::storage_error,
                fmt::format("The damaged database cannot be copied: {}", sqlite3_errstr(result)),
                "Stop the server, and run outboxd salvage.");
}

/// Calls `fill`, which writes `copies` of the source beside `path`, and ends it if room runs out.
void within_room(Database& source, const std::string& path, const BackupRules& rules, int copies,
                 const std::function<void()>& fill) {
  const std::string folder = folder_of(path);
  // Nearer to the floor than this, the server would prune events of any age.
  const std::int64_t reserve = on_one_disk(folder, rules.folder.path) ? rules.floor_bytes + rules.floor_bytes / 4 : 0;
  const std::int64_t bytes =
      copies * source.integer("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").value_or(0) -
      unused_bytes(source);
  const auto no_room = [&] {
    return Problem(code::disk_full,
                   fmt::format("There is no room in {} for a backup of {}{}", folder, format_size(bytes),
                               reserve == 0 ? "" : ", since " + format_size(reserve) + " must stay free for writes"),
                   "Free some space, or run outboxd backup with a file on another disk.");
  };
  if (free_bytes(folder) < bytes + reserve) throw no_room();

  StatementCheck check(source, [&] {
    refuse_if_cancelled(rules);
    if (free_bytes(folder) < reserve) throw no_room();
  });
  try {
    fill();
  } catch (const Problem& problem) {
    check.throw_objection();
    if (problem.is(code::disk_full)) throw no_room();
    throw;
  }
}

/// The first thing that is wrong, or empty.
std::string first_finding(Database& database, const BackupRules& rules) {
  const StatementCheck check(database, [&] { refuse_if_cancelled(rules); });
  const Survey found = survey(database);
  check.throw_objection();
  return found.findings.empty() ? "" : found.findings.front();
}

/// Returns why the copy is not sound, or empty.
std::string copy_and_verify(Database& source, const DraftFile& draft, const BackupRules& rules) {
  const std::string& path = draft.path();
  try {
    // One statement reads one snapshot, while a stepped online backup would start over at every commit.
    const PagesReadAhead ahead(source);
    within_room(source, path, rules, 1, [&] { source.run("VACUUM INTO ?", path); });
  } catch (const Problem& problem) {
    std::string finding = problem.is(code::storage_error) ? first_finding(source, rules) : "";
    if (finding.empty()) throw;
    return finding;
  }
  draft.begin_sync();
  const Survey found = survey_file(path, [&] { refuse_if_cancelled(rules); });
  return found.findings.empty() ? "" : found.findings.front();
}

}  // namespace

Problem backup_refusal(const std::string& damage) {
  return {code::data_damaged, "The data is not sound: " + damage,
          "outboxd check says more. To back up the rest, add --allow-damage, or ?allow_damage=true to the request."};
}

std::string write_backup(Database& source, const DraftFile& draft, const BackupRules& rules) {
  std::string damage = copy_and_verify(source, draft, rules);
  if (!damage.empty()) {
    source.report_damage(damage);
    if (!rules.allows_damage) throw backup_refusal(damage);
    fs::resize_file(draft.path(), 0);
    const DraftFile pages(draft.path());
    within_room(source, draft.path(), rules, 2, [&] { copy_pages(source, pages.path()); });
    salvage(PageFile(pages.path()), draft.path(), {}, rules.now);
  }
  Database copy(draft.path(), Database::Access::read_only);
  // Where all could be mended, the backup is as good as any.
  damage = known_damage(copy);
  if (!damage.empty() && !rules.allows_damage) throw backup_refusal(damage);
  return damage;
}

}  // namespace outboxd
