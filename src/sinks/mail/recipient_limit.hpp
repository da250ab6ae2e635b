#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "base/clock.hpp"
#include "base/units.hpp"
#include "domain/notes.hpp"

namespace outboxd {

/// Keeps each address under one rate, also across restarts. Only mail that the server took counts, so an outage uses
/// up nobody's share. Callable from any thread.
class RecipientLimit {
 public:
  RecipientLimit(Rate rate, const BoxClock& clock, std::shared_ptr<Notes> notes)
      : rate_(rate), clock_(clock), notes_(std::move(notes)) {}

  /// Holds a place for one mail to the address, or says how long to wait before asking again.
  std::optional<Duration> reserve(const std::string& address);

  /// Gives back a place that `reserve` held.
  void settle(const std::string& address, bool sent);

 private:
  void forget_clear_windows(Instant now);

  const Rate rate_;
  const BoxClock clock_;
  const std::shared_ptr<Notes> notes_;
  std::mutex mutex_;
  std::map<std::string, std::int64_t> in_flight_;
  Instant next_sweep_;
};

}  // namespace outboxd
