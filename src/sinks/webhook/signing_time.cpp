#include "sinks/webhook/signing_time.hpp"

#include <fmt/core.h>

namespace outboxd {

namespace {

/// What the libraries for Standard Webhooks allow, less a little for the way.
constexpr Duration tolerance = 5min - 10s;

}  // namespace

SigningTime SigningTime::now(const BoxClock& clock) {
  const BoxClock::Reading reading = clock.read();
  return {reading.wall, reading.timeline->is_believed()};
}

void SigningTime::excuse(Outcome& outcome, std::optional<WallTime> date) const {
  const bool blames = outcome.verdict == Verdict::rejected || outcome.verdict == Verdict::failed ||
                      outcome.verdict == Verdict::unavailable;
  if (!blames || outcome.status == 0) return;
  if (!is_believed) {
    // Like a failed handshake, it costs no attempt however long it lasts.
    outcome.verdict = Verdict::unreachable;
    outcome.error =
        fmt::format("HTTP {}, while the box's clock is wrong: the signature's time may be the cause", outcome.status);
  } else if (date && std::chrono::abs(*date - time) > tolerance) {
    // It may be the receiver's clock that is off, so an event that alone is refused still ends as a dead letter.
    outcome.verdict = Verdict::unavailable;
    outcome.error +=
        fmt::format(": it was signed at {}, and the receiver's clock says {}", format_time(time), format_time(*date));
  }
}

}  // namespace outboxd
