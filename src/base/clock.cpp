#include "base/clock.hpp"

namespace outboxd {
namespace {

class SystemClock final : public Clock {
 public:
  Duration steady() const override {
    return std::chrono::floor<Duration>(std::chrono::steady_clock::now().time_since_epoch());
  }
  WallTime wall() const override { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }
};

}  // namespace

const Clock& system_clock() {
  static const SystemClock clock;
  return clock;
}

}  // namespace outboxd
