#pragma once

#include <string>
#include <vector>

#include "base/time.hpp"

namespace outboxd {

class Store;

/// A copy of the data in the data folder that was there when an erasure ended, and so may hold what was erased.
struct ErasedCopy {
  /// Within the data folder.
  std::string path;
  WallTime goes_at;
};

/// Counted from the first erasure that a copy has outlived, so later ones never prolong it.
inline constexpr Duration erased_copy_age_max = 30 * 24h;

// The copies are the folders `replaced-TIME` and `damaged-TIME`, and those of `backups` that lie in the data folder.

/// Also those that an erasure under way will leave. Callable from any thread.
std::vector<ErasedCopy> list_erased_copies(Store& store, const std::vector<std::string>& backups);

/// Notes which copies an erasure has left, and removes those whose time has come. No backup may be under way.
void tend_erased_copies(Store& store, const std::vector<std::string>& backups);

}  // namespace outboxd
