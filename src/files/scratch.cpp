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

Scratch::Scratch(Store& store) : store_(store) {
  if (const auto refusal = store.disk().make_room()) throw Problem(*refusal);
  std::string path = store.folder().path + "/import-XXXXXX";
  if (!Descriptor(mkostemp(path.data(), O_CLOEXEC))) throw storage_problem("make a scratch file", errno);
  {
    const std::unique_ptr<const char, int (*)(const char*)> name(path.c_str(), unlink);
    database_ = std::make_unique<Database>(path, Database::Access::read_write);
  }
  // One transaction that is never committed: pages reach the file only when they leave the cache.
  database_->script("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -4096; BEGIN");
}

Scratch::~Scratch() = default;

void Scratch::count(std::int64_t line, std::int64_t bytes) {
  bytes_ += bytes;
  if (bytes_ - bytes_at_last_look_ < bytes_between_looks) return;
  bytes_at_last_look_ = bytes_;
  if (!make_room_for(std::min(2 * bytes_, unwritten_bytes_max))) {
    throw import_does_not_fit(fmt::format("at line {}, checking it has used the room above disk.floor", line));
  }
}

bool Scratch::make_room_for(std::int64_t bytes) {
  store_.disk().make_room_for(bytes);
  return bytes <= room();
}

std::int64_t Scratch::room() const {
  return std::max<std::int64_t>(0, store_.disk().free_bytes() - store_.disk().floor_bytes());
}

Problem import_does_not_fit(const std::string& reason) {
  return {code::disk_full, fmt::format("The import does not fit on the disk: {}. Nothing was written", reason),
          "Free some space, or import the file in parts."};
}

}  // namespace outboxd
