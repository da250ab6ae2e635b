#include "backup/backups.hpp"

#include <fcntl.h>

#include <algorithm>
#include <filesystem>
#include <map>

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

BackupSettings with_folder(BackupSettings settings, const Store& store) {
  if (settings.folder.empty()) settings.folder = store.folder().path + "/backups";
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
  prefix_ = fmt::format("{}/outboxd-{}-", settings_.folder, store_.lineage().substr(0, lineage_digits));
  due_ = {};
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
    // Box time misses the hours that the box was off, and the calendar may have been set back: the longer counts.
    const Duration by_box = clock.now() - Instant(Duration(read_counter(database, "box_time")));
    const Duration by_calendar = clock.wall() - last.made_at;
    due_ = clock.now() + *settings_.every - std::max({0ms, by_box, by_calendar});
    alerts_.set_backup({.last_at = last.made_at, .damaged = last.damaged});
  } catch (const Problem& problem) {
    log::warn("The last backup, {}, cannot be read: {}", last.path, problem.what());
  }
}

Duration Backups::run_once() {
  if (const BackupSettings wanted = wanted_.get(); wanted != settings_) adopt(wanted);
  if (!settings_.every) return 24h;
  const BoxClock& clock = store_.clock();
  if (clock.now() < due_) return due_ - clock.now();
  Duration pause = settings_.every.value();
  try {
    make_scheduled();
  } catch (const std::exception& error) {
    if (stopping_) return pause;
    log::error("The scheduled backup failed: {}", error.what());
    alerts_.set_backup({alerts_.backup().last_at, error.what(), alerts_.backup().damaged});
    pause = std::min(pause, retry_interval);
  }
  due_ = clock.now() + pause;
  return pause;
}

void Backups::make_scheduled() {
  make_folder(settings_.folder);
  DraftFile::remove_leftovers(prefix_);
  auto kept = list_kept(prefix_);
  const WallTime now = store_.clock().wall();
  const std::string stem =
      fmt::format("{}{:06}-{}", prefix_, kept.empty() ? 1 : kept.rbegin()->first + 1, format_time_for_file(now));
  DraftFile draft(stem + ".db");
  const std::string damage = fill(draft, true);
  const std::string name = stem + (damage.empty() ? ".db" : "-damaged.db");
  draft.give_name(name);
  if (!damage.empty()) {
    log::warn("The backup is of damaged data: {}", damage);
    const auto sound = std::find_if(kept.rbegin(), kept.rend(), [](const auto& each) { return !each.second.damaged; });
    if (sound != kept.rend()) kept.erase(std::prev(sound.base()));
  }
  // Only now, so that a backup that fails never costs a good one.
  for (; std::ssize(kept) >= settings_.keep; kept.erase(kept.begin())) remove_path(kept.begin()->second.path);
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
