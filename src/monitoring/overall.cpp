#include "monitoring/overall.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "base/units.hpp"

namespace outboxd {
namespace {

struct AlertWords {
  std::string_view name;
  std::string_view title;
  Severity severity = Severity::warning;
};

/// An alert that is missing here is a warning, under its own name.
constexpr auto alert_words = std::to_array<AlertWords>({
    {"writes_refused", "Writes are refused", Severity::critical},
    {"data_lost", "Data was lost", Severity::critical},
    {"storage_damaged", "The storage is damaged", Severity::critical},
    {"peer_conflict", "Two boxes use one token", Severity::critical},
    {"source_failing", "A source is failing", Severity::critical},
    {"source_dropped", "A source has dropped messages", Severity::critical},
    {"disk_low", "The disk is nearly full"},
    {"clock_wrong", "The clock is wrong"},
    {"peer_silent", "A peer has gone quiet"},
    {"backup_failed", "The last backup failed"},
    {"replica_behind", "The replica is behind"},
    {"drill_failed", "The replica failed its drill"},
    {"replica_conflict", "The replica holds another box's data"},
    {"replica_history_lost", "The replica has lost some of its history"},
    {"replica_not_pruned", "Old objects stay in the replica"},
    {"mirror_ahead", "A mirror holds what the box has lost"},
    {"erasure_stalled", "An erasure cannot finish"},
    {"reload_failed", "The configuration was not reloaded"},
    {"certificate_expiring", "The TLS certificate needs renewing"},
    {"certificate_unusable", "The new TLS certificate cannot be used"},
    {"events_backlog", "Events arrive faster than they are queued"},
});

Finding finding_of(const Alert& alert) {
  Finding finding{.name = alert.name, .title = alert.name, .detail = alert.detail, .since = alert.since};
  if (const auto about = alert.about(); about.first == "destination") {
    finding.destination = about.second;
  } else if (!about.first.empty()) {
    finding.about = about;
  }
  if (const auto* const words = std::ranges::find(alert_words, alert.name, &AlertWords::name);
      words != alert_words.end()) {
    finding.title = words->title;
    finding.severity = words->severity;
  }
  return finding;
}

/// Why the lane's deliveries are not going through, if they are not.
std::optional<Finding> hold_up_of(const LaneStatus& lane, const std::vector<Alert>& alerts) {
  Finding finding{.name = std::string(lane.state),
                  .severity = lane.broken ? Severity::critical : Severity::warning,
                  .destination = lane.name(),
                  .detail = lane.last_error && lane.state != "paused" ? lane.last_error : lane.reason,
                  .since = lane.failing_since};
  if (lane.retrying) {
    finding.name = "retrying";
    if (!finding.detail) finding.detail = "Some deliveries are waiting for their next try";
  } else if (lane.state == "ok") {
    const bool is_backlog = std::ranges::any_of(alerts, [&](const Alert& alert) {
      return alert.name == "destination_backlog" && alert.destination == lane.name();
    });
    if (!is_backlog && !lane.behind) return std::nullopt;
    finding.name = "behind";
    finding.detail = fmt::format("The oldest has waited {}. {}",
                                 format_duration(std::chrono::floor<std::chrono::seconds>(lane.oldest_pending)),
                                 lane.reason.value_or(fmt::format("{} of them are in flight", lane.in_flight)));
  }
  finding.title = fmt::format("{} is {}, with {} waiting", lane.name(), finding.name,
                              counted(lane.tally.pending, "delivery", "deliveries"));
  return finding;
}

std::vector<Finding> findings_of(const Status& status, const std::vector<Alert>& alerts) {
  std::vector<Finding> findings;
  for (const Alert& alert : alerts) {
    const bool is_told_by_lane =
        alert.name == "destination_failing" || alert.name == "destination_backlog" || alert.name == "dead_letters";
    if (!is_told_by_lane) findings.push_back(finding_of(alert));
  }
  bool saturation_is_told = status.state != "saturated";
  for (const LaneStatus& lane : status.lanes) {
    if (auto hold_up = hold_up_of(lane, alerts)) {
      findings.push_back(std::move(*hold_up));
      saturation_is_told = saturation_is_told || status.reason.value_or("").starts_with(lane.name() + ": ");
    }
    if (lane.dead == 0) continue;
    findings.push_back({"dead_letters", Severity::critical, lane.name(),
                        fmt::format("{} has {}", lane.name(), counted(lane.dead, "dead letter")),
                        "Given up on, and kept until you redrive or discard them."});
  }
  if (status.deliveries_stopped) {
    findings.push_back({"deliveries_stopped", Severity::critical, {}, "Nothing is being sent", status.reason});
  } else if (!saturation_is_told) {
    findings.push_back({"saturated", Severity::warning, {}, "The box is at one of its limits", status.reason});
  }
  std::ranges::stable_sort(findings, std::greater(), &Finding::severity);
  return findings;
}

std::string what_waits(const Status& status) {
  std::int64_t pending = 0;
  for (const LaneStatus& lane : status.lanes) pending += lane.tally.pending;
  if (pending > 0) return counted(pending, "delivery is", "deliveries are") + " queued on disk.";
  return status.unfanned > 0 ? counted(status.unfanned, "event is", "events are") + " about to be queued."
                             : "Nothing is waiting.";
}

}  // namespace

std::string_view name_of(Severity severity) {
  constexpr auto names = std::to_array<std::string_view>({"ok", "warning", "critical"});
  return names.at(static_cast<std::size_t>(severity));
}

Overall judge(const Status& status, const std::vector<Alert>& alerts) {
  Overall overall{.summary = "Everything is getting through",
                  .detail = what_waits(status),
                  .findings = findings_of(status, alerts)};
  const auto& findings = overall.findings;
  if (findings.empty()) return overall;
  overall.state = findings.front().severity;
  const auto has = [&](std::string_view name) { return std::ranges::count(findings, name, &Finding::name) > 0; };
  if (status.writes_refused) {
    overall.summary = "New writes are refused";
    overall.detail = "Free some disk space. Reads go on meanwhile. " + overall.detail;
  } else if (has("data_lost") || has("storage_damaged")) {
    overall.summary = has("data_lost") ? "Some data was lost" : "Some data is damaged";
  } else if (overall.state == Severity::critical) {
    overall.summary = "Not everything is getting through";
    overall.detail = "Nothing is lost. " + overall.detail;
  } else if (findings.size() == 1 && has("saturated")) {
    overall.summary = "Working through a backlog";
  } else {
    overall.summary = counted(std::ssize(findings), "thing needs", "things need") + " a look";
  }
  return overall;
}

}  // namespace outboxd
