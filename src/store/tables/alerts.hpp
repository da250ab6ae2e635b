#pragma once

#include <string>
#include <vector>

#include "store/transaction.hpp"

namespace outboxd {

struct Alert {
  std::string name;
  /// Empty for an alert about the box as a whole. For one about something else, `WHAT:NAME`, as in `source:stripe`.
  std::string destination;
  std::string detail;
  WallTime since;

  /// What it is about, such as `destination` or `source`, and the name of that. Both are empty for the box.
  std::pair<std::string, std::string> about() const;
  JsonText to_json() const;
};

/// Those that were announced as raised and not yet as cleared.
std::vector<Alert> load_announced_alerts(Database& database);

/// Appends `outboxd.alert.raised` or `outboxd.alert.cleared`.
void announce_alert(Transaction& transaction, const Alert& alert, bool raised);

/// Whether the event announces an alert about this destination.
bool is_alert_about(const Event& event, std::string_view destination);

}  // namespace outboxd
