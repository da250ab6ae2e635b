#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace outboxd {

/// Counts durations in fixed buckets. Callable from any thread.
class Histogram {
 public:
  static constexpr std::array<double, 14> bounds_seconds{0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1,
                                                         0.25,   1,     5,      15,    60,   600,   3600};

  void observe(std::chrono::microseconds duration);

 private:
  friend class MetricsText;

  std::array<std::atomic<std::int64_t>, bounds_seconds.size() + 1> counts_{};
  std::atomic<std::int64_t> sum_micros_ = 0;
};

/// Writes Prometheus's text format. `labels` is as it stands between the braces, and may be empty.
class MetricsText {
 public:
  /// Starts a family; the samples that follow belong to it.
  MetricsText& family(std::string_view name, std::string_view type, std::string_view help);
  MetricsText& sample(double value, std::string_view labels = {});
  MetricsText& sample(std::int64_t value, std::string_view labels = {}) {
    return sample(static_cast<double>(value), labels);
  }
  MetricsText& sample(const Histogram& histogram, std::string_view labels = {});

  std::string take() { return std::move(text_); }

 private:
  void line(std::string_view suffix, std::string_view labels, double value);

  std::string family_;
  std::string text_;
};

}  // namespace outboxd
