#include "model/rate_window.hpp"

#include <algorithm>

#include "json/writer.hpp"

namespace outboxd {

RateWindow RateWindow::from_text(std::string_view text) {
  RateWindow window;
  if (text.empty()) return window;
  for (const JsonView bucket : JsonView::trusted(text).elements()) {
    const auto parts = bucket.elements();
    const auto part = [&](std::size_t index) { return parts.at(index).integer().value(); };
    window.buckets_.push_back({Instant(Duration(part(0))), Instant(Duration(part(1))), part(2)});
  }
  return window;
}

std::string RateWindow::to_text() const {
  JsonWriter out;
  out.begin_array();
  for (const Bucket& bucket : buckets_) {
    out.begin_array().value(millis(bucket.first)).value(millis(bucket.last)).value(bucket.uses).end_array();
  }
  return out.end_array().take();
}

Instant RateWindow::opens_at(Rate rate, Instant now) const {
  std::int64_t uses = 0;
  for (auto bucket = buckets_.rbegin(); bucket != buckets_.rend(); ++bucket) {
    uses += bucket->uses;
    if (uses >= rate.count) return std::max(now, bucket->last + rate.period + 1ms);
  }
  return now;
}

std::int64_t RateWindow::room(Rate rate, Instant now) const {
  std::int64_t left = rate.count;
  for (const Bucket& bucket : buckets_) {
    if (bucket.last + rate.period >= now) left -= bucket.uses;
  }
  return std::max<std::int64_t>(left, 0);
}

void RateWindow::use(Rate rate, Instant now, std::int64_t count) {
  constexpr int buckets_per_period = 32;
  while (!buckets_.empty() && buckets_.front().last + rate.period < now) buckets_.pop_front();
  if (buckets_.empty() || now - buckets_.back().first > rate.period / buckets_per_period) {
    buckets_.push_back({now, now, 0});
  }
  buckets_.back().last = now;
  buckets_.back().uses += count;
}

}  // namespace outboxd
