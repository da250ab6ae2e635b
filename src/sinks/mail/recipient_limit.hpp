#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "base/clock.hpp"
#include "base/mutex.hpp"
#include "base/units.hpp"
#include "model/notes.hpp"

namespace outboxd {

/// Keeps each address under one rate, also across restarts. Only mail that the server took counts, so an outage uses
/// up nobody's share. Callable from any thread.
class RecipientLimit {
 public:
  RecipientLimit(Rate rate, const RunningClock& clock, std::shared_ptr<Notes> notes);

  /// Holds a place for one mail to the address, or says how long to wait before asking again.
  std::optional<Duration> reserve(const std::string& address) EXCLUDES(mutex_);

  /// Gives back a place that `reserve` held.
  void settle(const std::string& address, bool sent) EXCLUDES(mutex_);

 private:
  void forget_clear_windows(Instant now) REQUIRES(mutex_);

  const Rate rate_;
  const RunningClock clock_;
  const std::shared_ptr<Notes> notes_;
  Mutex mutex_;
  std::map<std::string, std::int64_t> in_flight_ GUARDED_BY(mutex_);
  Instant next_sweep_ GUARDED_BY(mutex_);
};

}  // namespace outboxd
