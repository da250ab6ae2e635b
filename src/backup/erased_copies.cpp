#include "backup/erased_copies.hpp"

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "base/log.hpp"
#include "store/store.hpp"
#include "store/tables/counters.hpp"
#include "store/tables/erasures.hpp"

namespace outboxd {
namespace {

namespace fs = std::filesystem;

/// The value of `erasures_ended` for which the copies were last noted.
constexpr std::string_view erasures_noted = "erasures_noted";

/// What the database has noted. No copy's name is trusted for its age, as the calendar may have been wrong.
struct Notes {
  std::int64_t erasures_ended = 0;
  bool are_behind = false;
  /// When each copy was first found to have outlived an erasure.
  std::map<std::string, Instant> since;

  explicit Notes(Database& database)
      : erasures_ended(read_counter(database, "erasures_ended")),
        are_behind(erasures_ended != read_counter(database, erasures_noted)) {
    for (Rows rows = database.query("SELECT substr(name, 13), value FROM counters WHERE name GLOB 'erased_copy/*'");
         rows.next();) {
      since[rows.string(0)] = rows.instant(1);
    }
  }
};

std::string counter_of(const std::string& copy) { return "erased_copy/" + copy; }

std::set<std::string> find_copies(const DataFolder& folder, const std::vector<std::string>& backups) {
  std::set<std::string> copies;
  std::error_code unreadable;
  for (const auto& entry : fs::directory_iterator(folder.path, unreadable)) {
    const std::string name = entry.path().filename();
    const bool is_set_aside = (name.starts_with("replaced-") || name.starts_with("damaged-")) && name.ends_with('Z');
    if (is_set_aside && entry.is_directory(unreadable)) copies.insert(name);
  }
  for (const std::string& backup : backups) {
    if (auto within = path_within(folder, backup)) copies.insert(std::move(*within));
  }
  return copies;
}

}  // namespace

std::vector<ErasedCopy> list_erased_copies(Store& store, const std::vector<std::string>& backups) {
  const auto database = store.readers().for_api();
  // In this order, an erasure that ends meanwhile is not missed.
  const bool is_erasing = count_erasures(*database) > 0;
  const Notes notes(*database);
  const BoxClock& clock = store.clock();
  std::vector<ErasedCopy> listed;
  for (const std::string& copy : find_copies(store.folder(), backups)) {
    const auto noted = notes.since.find(copy);
    if (noted == notes.since.end() && !is_erasing && !notes.are_behind) continue;
    const Duration age = noted == notes.since.end() ? 0ms : clock.age(noted->second);
    listed.push_back({copy, clock.wall() + std::max(0ms, erased_copy_age_max - age)});
  }
  return listed;
}

void tend_erased_copies(Store& store, const std::vector<std::string>& backups) {
  const Notes notes(*store.readers().for_worker());
  if (notes.since.empty() && !notes.are_behind) return;
  std::set<std::string> copies = find_copies(store.folder(), backups);
  std::vector<std::string> gone;
  for (const auto& [copy, since] : notes.since) {
    const std::string path = store.folder().path + '/' + copy;
    if (copies.erase(copy) > 0 && store.clock().age(since) >= erased_copy_age_max) {
      remove_path(path);
      sync_path(folder_of(path));
      log::info("Removed {}, which may have held an erased record", path);
    }
    if (!path_exists(path)) gone.push_back(copy);
  }
  if (gone.empty() && !notes.are_behind) return;
  store.writer().write([&](Transaction& transaction) {
    Database& database = transaction.database();
    for (const std::string& copy : gone) database.run("DELETE FROM counters WHERE name = ?", counter_of(copy));
    if (!notes.are_behind) return;
    for (const std::string& copy : copies) write_counter(database, counter_of(copy), millis(transaction.now()));
    write_counter(database, erasures_noted, notes.erasures_ended);
  });
}

}  // namespace outboxd
