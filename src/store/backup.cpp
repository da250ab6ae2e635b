#include "store/backup.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sqlite3.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "base/units.hpp"
#include "store/inspection.hpp"
#include "store/outbox.hpp"

namespace outboxd {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view draft_mark = ".partial-";
/// About ten rows, each of which may be a megabyte.
constexpr int steps_between_looks = 50;

bool on_one_disk(const std::string& first, const std::string& second) {
  struct stat one {};
  struct stat other {};
  return stat(first.c_str(), &one) == 0 && stat(second.c_str(), &other) == 0 && one.st_dev == other.st_dev;
}

/// While it lives, `look` is called amid the database's statements. What that throws ends the statement.
class Watch {
 public:
  Watch(Database& database, std::function<void()> look) : database_(database), look_(std::move(look)) {
    const auto call = [](void* self) { return static_cast<Watch*>(self)->objects() ? 1 : 0; };
    sqlite3_progress_handler(database.handle(), steps_between_looks, call, this);
  }

  Watch(const Watch&) = delete;
  ~Watch() { sqlite3_progress_handler(database_.handle(), 0, nullptr, nullptr); }

  void throw_objection() const {
    if (objection_) std::rethrow_exception(objection_);
  }

 private:
  bool objects() try {
    look_();
    return false;
  } catch (const Problem&) {
    objection_ = std::current_exception();
    return true;
  }

  Database& database_;
  std::function<void()> look_;
  std::exception_ptr objection_;
};

void refuse_if_cancelled(const BackupRules& rules) {
  if (rules.is_cancelled()) throw Problem(code::overloaded, "The backup was stopped before it was complete");
}

void copy(Database& source, const std::string& path, const BackupRules& rules) {
  const std::string folder = folder_of(path);
  // Nearer to the floor than this, the server would prune events of any age.
  const std::int64_t reserve = on_one_disk(folder, rules.folder.path) ? rules.floor_bytes + rules.floor_bytes / 4 : 0;
  const std::int64_t bytes =
      source.integer("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").value_or(0) -
      unused_bytes(source);
  const auto no_room = [&] {
    return Problem(code::disk_full,
                   fmt::format("There is no room in {} for a backup of {}{}", folder, format_size(bytes),
                               reserve == 0 ? "" : ", since " + format_size(reserve) + " must stay free for writes"),
                   "Free some space, or run outboxd backup with a file on another disk.");
  };
  if (free_bytes(folder) < bytes + reserve) throw no_room();

  Watch watch(source, [&] {
    refuse_if_cancelled(rules);
    if (free_bytes(folder) < reserve) throw no_room();
  });
  try {
    // One statement reads one snapshot, while a stepped online backup would start over at every commit.
    source.run("VACUUM INTO ?", path);
  } catch (const Problem& problem) {
    watch.throw_objection();
    if (problem.is(code::disk_full)) throw no_room();
    throw;
  }
}

void verify(const std::string& path, const BackupRules& rules) {
  Database database(path, Database::Access::read_only);
  Watch watch(database, [&] { refuse_if_cancelled(rules); });
  const auto damage = find_damage(database);
  watch.throw_objection();
  if (!damage.empty()) {
    throw Problem(code::storage_error, "The copy is not sound: " + damage.front(),
                  "Run outboxd check, to see whether the data itself is damaged.");
  }
}

}  // namespace

std::string folder_of(const std::string& path) { return fs::absolute(path).parent_path(); }

DraftFile::DraftFile(std::string name)
    : name_(std::move(name)), path_(fmt::format("{}{}XXXXXX", fs::absolute(name_).string(), draft_mark)) {
  if (!Descriptor(mkostemp(path_.data(), O_CLOEXEC))) throw storage_problem("write in " + folder_of(name_), errno);
}

DraftFile::~DraftFile() {
  for (const char* ending : {"", "-journal", "-wal", "-shm"}) unlink((path_ + ending).c_str());
}

void DraftFile::give_name() {
  sync_path(path_);
  if (rename(path_.c_str(), name_.c_str()) != 0) throw storage_problem("write " + name_, errno);
  sync_path(folder_of(name_));
}

void DraftFile::remove_leftovers(const std::string& prefix) {
  const std::string start = fs::path(prefix).filename();
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(folder_of(prefix), absent)) {
    const std::string name = entry.path().filename();
    if (name.starts_with(start) && name.find(draft_mark) != std::string::npos) unlink(entry.path().c_str());
  }
}

void write_backup(Database& source, const DraftFile& draft, const BackupRules& rules) {
  copy(source, draft.path(), rules);
  verify(draft.path(), rules);
}

}  // namespace outboxd
