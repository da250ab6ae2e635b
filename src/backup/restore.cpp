#include "backup/restore.hpp"

#include <fmt/core.h>
#include <sqlite3.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <vector>

#include "backup/backup.hpp"
#include "backup/carry_over.hpp"
#include "backup/replaced_folder.hpp"
#include "repair/inspection.hpp"
#include "repair/opening.hpp"
#include "repair/salvage.hpp"
#include "store/checksums/table_sums.hpp"
#include "store/migrations.hpp"
#include "store/tables/counters.hpp"
#include "store/tables/tail.hpp"

namespace outboxd {
namespace {

namespace fs = std::filesystem;

/// The database comes last: until it has moved, a restore that is cut short has only cost a rebuild.
std::vector<fs::path> data_in(const DataFolder& folder) {
  std::vector<fs::path> paths{folder.queue()};
  for (const std::string& mark : marks_of_repair(folder)) paths.emplace_back(mark);
  for (const std::string& file : {folder.search(), folder.database()}) {
    for (const char* ending : {"", "-wal", "-shm", "-journal"}) paths.emplace_back(file + ending);
  }
  std::erase_if(paths, [](const fs::path& path) { return !path_exists(path); });
  return paths;
}

std::string database_of(const std::string& source) {
  const std::string path = fs::is_directory(source) ? database_to_start_from({source}) : source;
  if (access(path.c_str(), R_OK) != 0) {
    throw Problem(code::storage_error, storage_problem("read " + path, errno).what(),
                  "Name a backup file, or a copy of a data folder.");
  }
  return fs::canonical(path);
}

/// `path` is canonical.
bool is_database_of(const DataFolder& folder, const std::string& path) {
  return path == fs::weakly_canonical(folder.database()) ||
         path == fs::weakly_canonical(database_to_start_from(folder));
}

void copy_if_there(const std::string& from, const std::string& to) {
  if (!path_exists(from)) return;
  std::error_code error;
  fs::copy_file(from, to, fs::copy_options::overwrite_existing, error);
  if (!error) fs::permissions(to, fs::perms::owner_read | fs::perms::owner_write, error);
  if (error) throw storage_problem(fmt::format("copy {} into {}", from, folder_of(to)), error.value());
}

Problem damaged(const std::string& finding) {
  return {code::data_damaged, "It is damaged: " + finding, "outboxd salvage saves what is left of it."};
}

/// SQLite never opens the source itself, since even reading a database can change the files beside it.
void copy_database(const std::string& source, const DraftFile& draft, const RestoreRequest& request) {
  const DataFolder home{folder_of(source)};
  std::optional<FolderLock> lock;
  if (is_database_of(home, source) && !(lock = FolderLock::try_take(home))) {
    throw Problem(code::storage_error, fmt::format("The source {} is in use by an outboxd", home.path),
                  "Take a backup of it with outboxd backup, and restore that.");
  }
  if (request.salvages) {
    salvage(PageFile(source), draft.path(), {}, request.now);
    return;
  }
  if (const std::string damage = find_log_damage(source); !damage.empty()) throw damaged(damage);
  copy_if_there(source, draft.path());
  // After a kill, the latest commits are only in the log.
  copy_if_there(source + "-wal", draft.path() + "-wal");
  draft.begin_sync();
}

void verify(Database& database, const std::string& path) {
  const std::int64_t bytes = file_bytes(path);
  try {
    if (checked_version(database) == 0) throw Problem(code::storage_error, "It is empty");
  } catch (const Problem& problem) {
    // A backup's table definitions lie in its last pages.
    if (sqlite3_errcode(database.handle()) != SQLITE_CORRUPT) throw;
    throw damaged(fmt::format("{}{}", bytes % small_page_bytes == 0 ? "" : "it is cut short. ", problem.what()));
  }
  // SQLite would read the missing end of a last page as zeros.
  if (bytes % database.integer("PRAGMA page_size").value() != 0) throw Problem(code::storage_error, "It is cut short");
  const Survey found = survey_file(path);
  if (!found.findings.empty()) throw damaged(found.findings.front());
}

/// The one place where the folder that is replaced is read.
std::vector<std::string> take_over_from_folder(Database& restored, const RestoreRequest& request) {
  const Past replica = request.recall ? request.recall(read_property(restored, "history")) : Past();
  const ReplacedFolder replaced(request.folder, request.now);
  if (request.succeed && replaced.database() != nullptr) request.succeed(restored, *replaced.database());
  return carry_over(restored, replaced, replica,
                    {request.folder, request.now, request.keeps_sequences, request.is_rehearsal, request.nonce});
}

/// Returns remarks.
std::vector<std::string> fill(const DraftFile& draft, const std::string& source, const RestoreRequest& request) try {
  request.fetch ? request.fetch(draft.path()) : copy_database(source, draft, request);
  Database database(draft.path(), Database::Access::read_write);
  if (!request.fetch) verify(database, draft.path());
  // Folds the log into the file.
  database.script("PRAGMA journal_mode = DELETE");
  migrate(database, system_random());
  count_tail(database);
  if (!known_damage(database).empty()) write_off_damage(database);
  forget_table_sums(database);
  request.prepare(database);
  // An upgrade in there sums the tables.
  forget_table_sums(database);
  return take_over_from_folder(database, request);
} catch (const Problem& problem) {
  throw problem.within(fmt::format("{} cannot be {}, and nothing was changed", request.source,
                                   request.salvages ? "salvaged" : "restored"));
}

/// Inside the folder, which may be a mount point. A calendar that stands still must not make two restores share one.
std::string free_aside_path(const DataFolder& folder, WallTime now) {
  for (;; now += 1ms) {
    std::string path = fmt::format("{}/replaced-{}", folder.path, format_time_for_file(now));
    if (!path_exists(path)) return path;
  }
}

void move_into(const fs::path& folder, const std::vector<fs::path>& paths) {
  make_folder(folder);
  for (const fs::path& path : paths) fs::rename(path, folder / path.filename());
  sync_path(folder);
}

}  // namespace

Restored restore(const RestoreRequest& request) {
  const DataFolder& folder = request.folder;
  const std::string source = request.fetch ? request.source : database_of(request.source);
  const FolderLock lock = FolderLock::take(folder);
  if (is_database_of(folder, source)) {
    throw Problem(code::storage_error, fmt::format("The source {} is the data folder itself", request.source));
  }
  if (!data_in(folder).empty() && !request.force) {
    throw Problem(code::storage_error, fmt::format("The folder {} already holds data", folder.path),
                  "Add --force to move that data aside, or choose an empty folder with --data-dir.");
  }

  DraftFile::remove_leftovers(folder.database());
  DraftFile draft(folder.database());
  Restored restored{.remarks = fill(draft, source, request)};
  give_to_owner_of(folder.path, draft.path());

  if (const auto existing = data_in(folder); !existing.empty()) {
    move_into(restored.aside.emplace(free_aside_path(folder, request.now)), existing);
  }
  draft.give_name();
  return restored;
}

}  // namespace outboxd
