#include "base/pulse.hpp"

#include <pthread.h>

namespace outboxd {

Pulse::Beat::Beat(Pulse& pulse) : pulse_(pulse) {
  clockid_t clock{};
  if (pthread_getcpuclockid(pthread_self(), &clock) == 0) pulse.processor_clock_ = clock;
  pulse.began_ = std::chrono::steady_clock::now();
}

Duration Pulse::busy_for() const {
  const Moment began = began_;
  return began == Moment() ? 0ms : std::chrono::floor<Duration>(std::chrono::steady_clock::now() - began);
}

std::chrono::nanoseconds Pulse::processor_time() const {
  timespec used{};
  clock_gettime(processor_clock_, &used);
  return std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
}

}  // namespace outboxd
