#include "backup/replaced_folder.hpp"

#include <algorithm>
#include <filesystem>

#include "delivery/queue/queue.hpp"
#include "repair/inspection.hpp"
#include "repair/opening.hpp"
#include "repair/salvage.hpp"
#include "store/migrations/as_if_upgraded.hpp"
#include "store/tables/counters.hpp"
#include "store/tables/damage.hpp"

namespace outboxd {

ReplacedFolder::ReplacedFolder(const DataFolder& folder, WallTime now) {
  if (!read_as_it_is(folder) && !read_salvaged(folder, now)) {
    past_.is_whole = !path_exists(folder.database()) && !path_exists(folder.queue());
  }
  read_queue(folder);
}

bool ReplacedFolder::read_as_it_is(const DataFolder& folder) try {
  if (std::ranges::any_of(marks_of_repair(folder), path_exists)) return false;
  if (file_bytes(folder.database()) == 0 || !find_log_damage(folder.database()).empty()) return false;
  auto database = open_to_inspect(folder);
  if (!survey(*database, Depth::start).findings.empty()) return false;
  const bool has_lost_data = [&] {
    const AsIfUpgraded upgraded(*database);
    return !summarise_damage(*database).lost.empty();
  }();
  read(std::move(database));
  has_every_write_ = past_.is_whole && !has_lost_data;
  return past_.is_whole;
} catch (const Problem&) {
  return false;
}

bool ReplacedFolder::read_salvaged(const DataFolder& folder, WallTime now) try {
  const std::string source = database_to_start_from(folder);
  if (file_bytes(source) == 0) return false;
  const Mended mended = salvage(PageFile(source), salvaged_.emplace(folder.database()).path(), {}, now);
  read(std::make_unique<Database>(salvaged_->path(), Database::Access::read_only));
  past_.is_whole = past_.is_whole && !mended.lost_something();
  return true;
} catch (const Problem&) {
  salvaged_.reset();
  return false;
}

void ReplacedFolder::read(std::unique_ptr<Database> database) {
  past_.add(Past::of(*database));
  lineage_ = read_property(*database, "history");
  database_ = std::move(database);
}

void ReplacedFolder::read_queue(const DataFolder& folder) {
  if (!path_exists(folder.queue())) return;
  try {
    const Seq reached = Queue(folder.queue(), nullptr).reached();
    has_every_write_ = has_every_write_ && reached <= past_.last_seq;
    past_.add_seq(reached);
  } catch (const Problem&) {
    // It is only a second witness.
  }
  // Opening it makes files, which the server must be able to use if the restore gets no further.
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(folder.queue(), unreadable)) {
    give_to_owner_of(folder.path, entry.path());
  }
}

}  // namespace outboxd
