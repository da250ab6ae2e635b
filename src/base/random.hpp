#pragma once

#include <cstdint>
#include <string>

namespace outboxd {

/// Callable from any thread.
class Random {
 public:
  virtual ~Random() = default;
  virtual std::uint64_t next() = 0;

  /// At least 0 and below 1.
  double fraction() { return static_cast<double>(next() >> 11) / static_cast<double>(1ULL << 53); }
  std::string bytes(std::size_t count);
};

/// Fit for secrets.
Random& system_random();

}  // namespace outboxd
