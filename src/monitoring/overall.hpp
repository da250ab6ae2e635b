// The one answer to "is everything getting through?", which the page and the command only show.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "monitoring/status.hpp"
#include "store/tables/alerts.hpp"

namespace outboxd {

/// A `warning` may pass by itself. What is `critical` keeps something from getting through, or has cost data.
enum class Severity { ok, warning, critical };

std::string_view name_of(Severity severity);

/// One thing that is not as it should be.
struct Finding {
  /// An alert's name, or `failing`, `throttled`, `paused`, `retrying`, `behind`, `saturated` or `deliveries_stopped`.
  std::string name;
  Severity severity = Severity::warning;
  std::optional<std::string> destination;
  std::string title;
  std::optional<std::string> detail;
  std::optional<WallTime> since;
  /// As `Alert::about` gives it, for a finding about neither the box nor a destination.
  std::optional<std::pair<std::string, std::string>> about;
};

struct Overall {
  Severity state = Severity::ok;
  std::string summary;
  std::string detail;
  /// The worst first. Each cause is told once, even where both an alert and a state show it.
  std::vector<Finding> findings;
};

Overall judge(const Status& status, const std::vector<Alert>& alerts);

}  // namespace outboxd
