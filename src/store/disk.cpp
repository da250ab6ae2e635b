#include "store/disk.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.hpp"
#include "base/log.hpp"

namespace outboxd {

bool on_one_disk(const std::string& first, const std::string& second) {
  struct stat one {};
  struct stat other {};
  return stat(first.c_str(), &one) == 0 && stat(second.c_str(), &other) == 0 && one.st_dev == other.st_dev;
}

Disk::Disk(std::string folder, DiskSettings settings) : folder_(std::move(folder)), settings_(std::move(settings)) {
  tend_ballast();
}

std::int64_t Disk::free_bytes() const {
  return settings_.measure_free ? settings_.measure_free() : outboxd::free_bytes(folder_);
}

std::optional<Problem> Disk::below_floor() const {
  const auto free = free_bytes();
  if (free >= settings_.floor_bytes) return std::nullopt;
  return Problem(code::disk_full,
                 fmt::format("The disk is full: {} is free, and writes need {} (the setting disk.floor)",
                             format_size(free), format_size(settings_.floor_bytes)),
                 "Free some space, delete records, or discard a destination's backlog. Writes then resume by "
                 "themselves.");
}

std::optional<Problem> Disk::refusal() const {
  if (auto problem = below_floor()) return problem;
  const Lock lock(mutex_);
  return failed_ ? failure_ : std::nullopt;
}

bool Disk::is_tight() const { return free_bytes() < settings_.floor_bytes + settings_.floor_bytes / 4; }

void Disk::offer_backups(std::vector<std::string> paths) {
  const Lock lock(mutex_);
  backups_ = std::move(paths);
}

std::optional<Problem> Disk::make_room() {
  const std::int64_t missing_bytes = settings_.floor_bytes - free_bytes();
  if (missing_bytes <= 0) return std::nullopt;
  remove_backups(missing_bytes, true);
  return below_floor();
}

void Disk::make_room_for(std::int64_t bytes) {
  if (const std::int64_t missing = settings_.floor_bytes + bytes - free_bytes(); missing > 0) {
    remove_backups(missing, false);
  }
}

void Disk::remove_backups(std::int64_t missing_bytes, bool even_in_vain) {
  const Lock lock(mutex_);
  std::erase_if(backups_, [](const std::string& path) { return !path_exists(path); });
  std::size_t count = 0;
  for (; count + 1 < backups_.size() && missing_bytes > 0; ++count) missing_bytes -= file_bytes(backups_[count]);
  if (missing_bytes > 0 && !even_in_vain) return;
  for (std::size_t at = 0; at < count; ++at) {
    if (unlink(backups_[at].c_str()) == 0) log::warn("The disk is full: removed the old backup {}", backups_[at]);
  }
}

void Disk::note_failed_commit(const Problem& problem) {
  if (problem.is(code::disk_full)) release_ballast();
  const Lock lock(mutex_);
  failure_ = problem;
  if (!failed_.exchange(true)) log::error("A commit failed: {}", problem.what());
}

void Disk::note_commit() {
  if (failed_.exchange(false)) log::info("Commits succeed again");
}

void Disk::tend_ballast() {
  const auto free = free_bytes();
  if (free < std::min(settings_.ballast_bytes, settings_.floor_bytes) / 4) release_ballast();

  const Lock lock(mutex_);
  const bool has_room = free >= settings_.floor_bytes * 3 / 2 + settings_.ballast_bytes;
  if (failed_ || !has_room || file_bytes(ballast_path()) == settings_.ballast_bytes) return;
  const Descriptor file(open(ballast_path().c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  if (!file || posix_fallocate(file.get(), 0, settings_.ballast_bytes) != 0) unlink(ballast_path().c_str());
}

void Disk::release_ballast() {
  const Lock lock(mutex_);
  if (unlink(ballast_path().c_str()) == 0) {
    log::warn("The disk is full: gave up the ballast, so that outcomes can be saved");
  }
}

}  // namespace outboxd
