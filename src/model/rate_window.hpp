#pragma once

#include <deque>
#include <string>
#include <string_view>

#include "base/units.hpp"

namespace outboxd {

/// Remembers recent uses of something, so that no span of `rate.period` ever holds more than `rate.count`.
/// Uses close together share a bucket, which bounds its size and errs towards waiting.
class RateWindow {
 public:
  /// From what `to_text` gave; empty text is a window with no uses.
  static RateWindow from_text(std::string_view text);
  std::string to_text() const;

  /// The earliest time, `now` or later, at which one more use is allowed.
  Instant opens_at(Rate rate, Instant now) const;
  /// How many more uses are allowed at `now`.
  std::int64_t room(Rate rate, Instant now) const;
  void use(Rate rate, Instant now, std::int64_t count = 1);
  /// Whether every use has left the window, so that it can be forgotten.
  bool is_clear(Rate rate, Instant now) const { return buckets_.empty() || buckets_.back().last + rate.period < now; }

 private:
  struct Bucket {
    Instant first;
    Instant last;
    std::int64_t uses;
  };

  std::deque<Bucket> buckets_;
};

}  // namespace outboxd
