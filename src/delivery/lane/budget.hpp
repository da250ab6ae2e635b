#pragma once

#include <algorithm>
#include <cstddef>

#include "base/units.hpp"

namespace outboxd {

/// Requests and bytes in flight.
struct Load {
  std::size_t requests = 0;
  std::size_t bytes = 0;

  void add(std::size_t request_bytes) {
    ++requests;
    bytes += request_bytes;
  }

  void remove(std::size_t request_bytes) {
    --requests;
    bytes -= request_bytes;
  }
};

/// Bounds the load of all lanes together. Each lane may use its share whatever the others do, so that lanes that hang
/// cannot starve one that works.
struct Budget {
  static constexpr Load pool{768, 16 * mib};
  static constexpr Load all_shares{512, 8 * mib};

  Load used;
  std::size_t lanes = 1;

  bool allows_more(const Load& lane) const {
    const auto is_below = [](const Load& load, const Load& limit, std::size_t parts) {
      return load.requests < limit.requests / parts && load.bytes < limit.bytes / parts;
    };
    return is_below(lane, all_shares, std::max<std::size_t>(lanes, 1)) || is_below(used, pool, 1);
  }
};

}  // namespace outboxd
