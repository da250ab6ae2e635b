#include "writes/record_ids.hpp"

#include <algorithm>
#include <atomic>

#include "base/crypto.hpp"

namespace outboxd {

std::string new_record_id(WallTime now, Random& random) {
  static std::atomic<std::uint64_t> last = 0;
  const auto stamp = static_cast<std::uint64_t>(millis(now)) << 12;
  std::uint64_t before = last;
  while (!last.compare_exchange_weak(before, std::max(stamp, before + 1))) {
  }
  return base32_digits(std::max(stamp, before + 1), 12) + base32_digits(random.next(), 12);
}

}  // namespace outboxd
