#pragma once

#include <string>
#include <vector>

#include "store/transaction.hpp"

namespace outboxd {

struct Alert {
  std::string name;
  /// Empty for an alert about the box as a whole.
  std::string destination;
  std::string detail;
  WallTime since;

  JsonText to_json() const;
};

/// Those that were announced as raised and not yet as cleared.
std::vector<Alert> load_announced_alerts(Database& database);

/// Appends `outboxd.alert.raised` or `outboxd.alert.cleared`.
void announce_alert(Transaction& transaction, const Alert& alert, bool raised);

/// Whether the event announces an alert about this destination.
bool is_alert_about(const Event& event, std::string_view destination);

}  // namespace outboxd
