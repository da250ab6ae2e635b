#include "files/scratch.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "store/store.hpp"

namespace outboxd {
namespace {

/// Covers what the database has cached, and what is added between two looks at the disk.
constexpr std::int64_t unwritten_bytes_max = 6 * mib;
constexpr std::int64_t bytes_between_looks = 256 * kib;

}  // namespace

Scratch::Scratch(Store& store, std::string_view job) : store_(store), job_(job) {}

Database& Scratch::database() {
  if (database_) return *database_;
  std::string path = store_.folder().path + "/import-XXXXXX";
  if (!Descriptor(mkostemp(path.data(), O_CLOEXEC))) throw storage_problem("make a scratch file", errno);
  {
    const std::unique_ptr<const char, int (*)(const char*)> name(path.c_str(), unlink);
    database_ = std::make_unique<Database>(path, Database::Access::read_write);
  }
  // One transaction that is never committed: pages reach the file only when they leave the cache.
  database_->script("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -4096; BEGIN");
  return *database_;
}

Scratch::~Scratch() = default;

void Scratch::count(std::int64_t line, std::int64_t bytes) {
  bytes_ += bytes;
  if (bytes_ - bytes_at_last_look_ < bytes_between_looks) return;
  bytes_at_last_look_ = bytes_;
  if (!make_room_for(std::min(2 * bytes_, unwritten_bytes_max))) {
    throw does_not_fit((line > 0 ? fmt::format("at line {}, ", line) : "") +
                       "checking it has used the room above disk.floor");
  }
}

void Scratch::demand_room_for(std::int64_t bytes) {
  if (make_room_for(bytes)) return;
  throw does_not_fit(fmt::format("its records and events need about {}, and {} is free above disk.floor",
                                 format_size(bytes), format_size(room())));
}

bool Scratch::make_room_for(std::int64_t bytes) {
  store_.disk().make_room_for(bytes);
  return bytes <= room();
}

std::int64_t Scratch::room() const {
  return std::max<std::int64_t>(0, store_.disk().free_bytes() - store_.disk().floor_bytes());
}

Problem Scratch::does_not_fit(const std::string& reason) const {
  return {code::disk_full, fmt::format("The {} does not fit on the disk: {}. Nothing was written", job_, reason),
          "Free some space, or do it in parts."};
}

}  // namespace outboxd
