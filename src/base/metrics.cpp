#include "base/metrics.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace outboxd {

void Histogram::observe(std::chrono::microseconds duration) {
  const auto* bound = std::ranges::lower_bound(bounds_seconds, std::chrono::duration<double>(duration).count());
  counts_[static_cast<std::size_t>(bound - bounds_seconds.begin())].fetch_add(1, std::memory_order_relaxed);
  sum_micros_.fetch_add(duration.count(), std::memory_order_relaxed);
}

MetricsText& MetricsText::family(std::string_view name, std::string_view type, std::string_view help) {
  family_ = name;
  text_ += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
  return *this;
}

MetricsText& MetricsText::sample(double value, std::string_view labels) {
  line("", labels, value);
  return *this;
}

MetricsText& MetricsText::sample(const Histogram& histogram, std::string_view labels) {
  double total = 0;
  for (std::size_t bucket = 0; bucket < histogram.counts_.size(); ++bucket) {
    total += static_cast<double>(histogram.counts_[bucket].load());
    const bool last = bucket == Histogram::bounds_seconds.size();
    const std::string bound = last ? "+Inf" : fmt::format("{}", Histogram::bounds_seconds[bucket]);
    line("_bucket", fmt::format("{}{}le=\"{}\"", labels, labels.empty() ? "" : ",", bound), total);
  }
  line("_sum", labels, static_cast<double>(histogram.sum_micros_.load()) / 1e6);
  line("_count", labels, total);
  return *this;
}

void MetricsText::line(std::string_view suffix, std::string_view labels, double value) {
  text_ += labels.empty() ? fmt::format("{}{} {}\n", family_, suffix, value)
                          : fmt::format("{}{}{{{}}} {}\n", family_, suffix, labels, value);
}

}  // namespace outboxd
