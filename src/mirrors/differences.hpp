#pragma once

#include <cstdint>
#include <optional>

namespace outboxd {

/// What a reconcile does with the records and versions that a mirror holds and the box has lost.
enum class LostRecords { keep, remove, adopt };

struct Differences {
  std::int64_t missing = 0;
  std::int64_t stale = 0;
  std::int64_t extra = 0;
  /// Not among the others. A search index has none.
  std::int64_t lost = 0;
  /// Of the lost.
  std::int64_t adopted = 0;
  /// In place of all the others, for a mirror that cannot be listed.
  std::optional<std::int64_t> resent;
};

}  // namespace outboxd
