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
  /// An event may be larger than a share. A lane with nothing out may still send it while all lanes hold less than
  /// this.
  static constexpr std::size_t idle_lane_bytes = 48 * mib;
  /// Likewise for a lane whose last request was answered promptly, which slow ones therefore cannot crowd out.
  static constexpr std::size_t prompt_lane_bytes = 64 * mib;

  Load used;
  std::size_t lanes = 1;

  /// How many bytes the lane's next request may carry.
  std::size_t room_for(const Load& lane, bool prompt) const {
    const auto left = [](std::size_t taken, std::size_t limit) { return limit - std::min(taken, limit); };
    const auto room = [&](const Load& load, const Load& limit, std::size_t parts) {
      return load.requests < limit.requests / parts ? left(load.bytes, limit.bytes / parts) : 0;
    };
    const std::size_t while_idle =
        lane.requests == 0 ? left(used.bytes, prompt ? prompt_lane_bytes : idle_lane_bytes) : 0;
    return std::max({room(lane, all_shares, std::max<std::size_t>(lanes, 1)), room(used, pool, 1), while_idle});
  }
};

}  // namespace outboxd
