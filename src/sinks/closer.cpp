#include "sinks/closer.hpp"

#include "base/time.hpp"

namespace outboxd {

void BackgroundCloser::close(std::shared_ptr<void> thing) {
  const Lock lock(mutex_);
  closing_.remove_if([](const auto& closed) { return closed.wait_for(0s) == std::future_status::ready; });
  closing_.push_back(std::async(std::launch::async, [owned = std::move(thing)]() mutable { owned.reset(); }));
}

}  // namespace outboxd
