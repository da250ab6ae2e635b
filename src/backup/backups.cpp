#include "backup/backups.hpp"

#include <fcntl.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "backup/backup.hpp"
#include "backup/restore.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "delivery/progress_saver.hpp"
#include "monitoring/alerts.hpp"
#include "store/tables/counters.hpp"

namespace outboxd {
namespace {

namespace fs = std::filesystem;

constexpr Duration retry_interval = 5min;
/// Time switched off may come to count, and an erasure may end, without a bell.
constexpr Duration look_interval = 10s;
/// Past this, the time of the last backup is shown as the clock has since corrected it.
constexpr Duration stamp_error_max = 1min;
constexpr std::size_t lineage_digits = 8;

struct KeptBackup {
  std::string path;
  WallTime made_at;
  bool damaged = false;
};

/// The files named `PREFIX000012-2026-03-14T09-26-53.120Z.db` or `…Z-damaged.db`, by their number.
std::map<std::int64_t, KeptBackup> list_kept(const std::string& prefix) {
  const std::string start = fs::path(prefix).filename();
  std::map<std::int64_t, KeptBackup> kept;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(folder_of(prefix), absent)) {
    const std::string name = entry.path().stem();
    if (!name.starts_with(start) || entry.path().extension() != ".db") continue;
    const auto parts = split(std::string_view(name).substr(start.size()), '-');
    const bool damaged = parts.size() == 7 && parts.back() == "damaged";
    if (parts.size() != 6 && !damaged) continue;
    const auto number = parse_integer(parts[0]);
    const auto time = parse_time(fmt::format("{}-{}-{}:{}:{}", parts[1], parts[2], parts[3], parts[4], parts[5]));
    if (number && time) kept[*number] = {entry.path(), *time, damaged};
  }
  return kept;
}

/// Takes the last sound one out, unless it is also the newest.
void spare_last_sound(std::map<std::int64_t, KeptBackup>& kept, bool newest_is_damaged) {
  if (!newest_is_damaged) return;
  const auto sound = std::find_if(kept.rbegin(), kept.rend(), [](const auto& each) { return !each.second.damaged; });
  if (sound != kept.rend()) kept.erase(std::prev(sound.base()));
}

std::string default_folder(const Store& store) { return store.folder().path + "/backups"; }

std::string prefix_in(const std::string& folder, const Store& store) {
  return fmt::format("{}/outboxd-{}-", folder, store.lineage().substr(0, lineage_digits));
}

BackupSettings with_folder(BackupSettings settings, const Store& store) {
  if (settings.folder.empty()) settings.folder = default_folder(store);
  return settings;
}

std::string download_name(const Store& store) { return store.folder().path + "/download"; }

}  // namespace

Backups::Backups(Store& store, ProgressSaver& saver, Alerts& alerts, BackupSettings settings)
    : store_(store), saver_(saver), alerts_(alerts), wanted_(with_folder(std::move(settings), store)) {
  DraftFile::remove_leftovers(download_name(store));
  adopt(wanted_.get());
}

void Backups::adopt(const BackupSettings& settings) {
  settings_ = settings;
  prefix_ = prefix_in(settings_.folder, store_);
  last_.reset();
  not_before_ = {};
  offer_to_disk();
  alerts_.set_backup({});
  if (settings_.every) resume_schedule();
}

void Backups::reconfigure(const BackupSettings& settings) {
  wanted_.set(with_folder(settings, store_));
  bell_.ring();
}

void Backups::start() {
  worker_.emplace("backup", bell_, [this] { return run_once(); });
}

void Backups::stop() {
  stopping_ = true;
  worker_.reset();
}

void Backups::resume_schedule() {
  const auto kept = list_kept(prefix_);
  if (kept.empty()) return;
  const KeptBackup& last = kept.rbegin()->second;
  const BoxClock& clock = store_.clock();
  try {
    Database database(last.path, Database::Access::read_only);
    // The name may tell of a calendar that was ahead, and the content of a box time that a restore has undone.
    last_ = {std::min(clock.instant_of(last.made_at), Instant(Duration(read_counter(database, "box_time")))),
             last.made_at};
    alerts_.set_backup({.last_at = last.made_at, .damaged = last.damaged});
  } catch (const Problem& problem) {
    log::warn("The last backup, {}, cannot be read: {}", last.path, problem.what());
  }
}

std::vector<std::string> Backups::own_files() const {
  std::vector<std::string> paths;
  for (const std::string& folder : std::set{default_folder(store_), wanted_.get().folder}) {
    // Another disk may hang, and the status must not.
    if (!path_within(store_.folder(), folder)) continue;
    for (const auto& [number, backup] : list_kept(prefix_in(folder, store_))) paths.push_back(backup.path);
  }
  return paths;
}

std::vector<ErasedCopy> Backups::erased_copies() const { return list_erased_copies(store_, own_files()); }

void Backups::offer_to_disk() {
  std::vector<std::string> paths;
  // Those that were made before `folder` was set lie in the default one, and are the older.
  const bool is_on_disk = on_one_disk(settings_.folder, store_.folder().path);
  const std::string former = default_folder(store_);
  std::error_code absent;
  std::vector<std::string> folders;
  if (on_one_disk(former, store_.folder().path) && !fs::equivalent(former, settings_.folder, absent)) {
    folders.push_back(former);
  }
  if (is_on_disk) folders.push_back(settings_.folder);
  for (const std::string& folder : folders) {
    auto kept = list_kept(prefix_in(folder, store_));
    spare_last_sound(kept, !kept.empty() && kept.rbegin()->second.damaged);
    for (const auto& [number, backup] : kept) paths.push_back(backup.path);
  }
  store_.disk().offer_backups(std::move(paths));
}

Duration Backups::until_due() const {
  const BoxClock& clock = store_.clock();
  return std::max(not_before_ - clock.now(), last_ ? settings_.every.value() - clock.age(last_->at) : 0ms);
}

Duration Backups::run_once() {
  if (const BackupSettings wanted = wanted_.get(); wanted != settings_) adopt(wanted);
  try {
    tend_erased_copies(store_, own_files());
  } catch (const Problem& problem) {
    log::warn("The copies that hold erased records cannot be tended now: {}", problem.what());
  }
  if (!settings_.every) return look_interval;
  const BoxClock& clock = store_.clock();
  if (last_ && std::chrono::abs(clock.wall_at(last_->at) - last_->stamp) > stamp_error_max) {
    last_->stamp = clock.wall_at(last_->at);
    BackupState state = alerts_.backup();
    state.last_at = last_->stamp;
    alerts_.set_backup(state);
  }
  if (const Duration wait = until_due(); wait > 0ms) return std::min(wait, look_interval);
  Duration pause = settings_.every.value();
  try {
    make_scheduled();
  } catch (const std::exception& error) {
    if (stopping_) return pause;
    log::error("The scheduled backup failed: {}", error.what());
    alerts_.set_backup({alerts_.backup().last_at, error.what(), alerts_.backup().damaged});
    pause = std::min(pause, retry_interval);
  }
  not_before_ = clock.now() + pause;
  return std::min(pause, look_interval);
}

void Backups::make_scheduled() {
  make_folder(settings_.folder);
  DraftFile::remove_leftovers(prefix_);
  auto kept = list_kept(prefix_);
  const Instant began = store_.clock().now();
  const WallTime now = store_.clock().wall();
  const std::string stem =
      fmt::format("{}{:06}-{}", prefix_, kept.empty() ? 1 : kept.rbegin()->first + 1, format_time_for_file(now));
  DraftFile draft(stem + ".db");
  const std::string damage = fill(draft, true);
  const std::string name = stem + (damage.empty() ? ".db" : "-damaged.db");
  draft.give_name(name);
  last_ = {began, now};
  if (!damage.empty()) log::warn("The backup is of damaged data: {}", damage);
  spare_last_sound(kept, !damage.empty());
  // Only now, so that a backup that fails never costs a good one.
  for (; std::ssize(kept) >= settings_.keep; kept.erase(kept.begin())) remove_path(kept.begin()->second.path);
  offer_to_disk();
  alerts_.set_backup({.last_at = now, .damaged = !damage.empty()});
  log::info("Backed up to {} ({})", name, format_size(file_bytes(name)));
}

Descriptor Backups::make_nameless(bool allow_damage) {
  const DraftFile draft(download_name(store_));
  fill(draft, allow_damage);
  Descriptor file(open(draft.path().c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw storage_problem("read " + draft.path(), errno);
  return file;
}

std::string Backups::fill(const DraftFile& draft, bool allow_damage) {
  const Lock lock(one_at_a_time_);
  try {
    saver_.save();
  } catch (const Problem& problem) {
    log::warn("The backup lacks the latest progress, so a restore would repeat some deliveries: {}", problem.what());
  }
  const auto is_stopping = [this] { return stopping_.load(); };
  return write_backup(*store_.readers().open_another(), draft,
                      {store_.folder(), store_.disk().floor_bytes(), is_stopping, allow_damage, store_.clock().wall()});
}

}  // namespace outboxd
