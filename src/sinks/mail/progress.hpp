#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "model/outcome.hpp"

namespace outboxd {

/// How far one mail has got with each of its recipients, over all its tries.
class MailProgress {
 public:
  /// From an earlier outcome's `sink_state`, or from nothing.
  explicit MailProgress(const std::string& sink_state);

  /// Whether the address has neither been served nor refused for good.
  bool is_owed(const std::string& address) const { return !served_.contains(address) && !refused_.contains(address); }

  /// What this try did for one address.
  void note(const std::string& address, Outcome outcome);

  /// The whole delivery's outcome. It is retried or snoozed while anyone is still owed. After that it is rejected if
  /// anyone was refused, and a redrive then tries those alone.
  Outcome outcome() const;

 private:
  std::string sink_state(bool with_refusals) const;

  std::set<std::string> served_;
  std::map<std::string, Outcome> refused_;
  Outcome last_success_{.verdict = Verdict::delivered};
  std::optional<Outcome> setback_;
  std::optional<Outcome> shortest_wait_;
};

}  // namespace outboxd
