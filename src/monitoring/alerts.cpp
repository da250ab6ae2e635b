#include "monitoring/alerts.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "base/text.hpp"
#include "model/lost_note.hpp"

namespace outboxd {
namespace {

constexpr Duration certificate_notice = 14 * 24h;

std::string rounded(Duration duration) { return format_duration(std::chrono::floor<std::chrono::seconds>(duration)); }

std::string describe_wrong_clock(const BoxClock::Reading& time) {
  const auto settles_at = time.timeline->settles_at();
  return fmt::format("The calendar says {}, and the box goes by its own estimate of {}. Set the clock{}",
                     format_time(time.calendar), format_time(time.wall),
                     settles_at ? ". If it is right, it is believed in " + rounded(*settles_at - time.now + 1s) : "");
}

std::string describe_losses(const std::string& mirror, const std::string& count) {
  if (count == lost_uncounted) {
    return mirror +
           " may hold records or versions that the box has lost. Reconcile it with lost=remove to overwrite them";
  }
  return fmt::format("{} holds {} {} that the box has lost. Reconcile it with lost=adopt or lost=remove", mirror, count,
                     count == "1" ? "record or version" : "records or versions");
}

std::vector<Alert> damage_alerts(Store& store, const std::vector<Alert>& before) {
  DamageSummary listed;
  try {
    listed = summarise_damage(*store.readers().for_api());
  } catch (const Problem&) {
    // What was listed has not gone away because the list cannot be read.
    for (const Alert& alert : before) (alert.name == "data_lost" ? listed.lost : listed.damaged) = alert.detail;
  }
  std::vector<Alert> alerts;
  const std::string suspected = store.damage_signs().describe();
  if (!suspected.empty() || !listed.damaged.empty()) {
    alerts.push_back({"storage_damaged", "", suspected.empty() ? listed.damaged : suspected});
  }
  if (!listed.lost.empty()) alerts.push_back({"data_lost", "", listed.lost});
  return alerts;
}

}  // namespace

Alerts::Alerts(Store& store, AlertSettings settings) : store_(store), settings_(settings) {
  for (const Alert& alert : load_announced_alerts(*store.readers().for_api())) {
    since_[{alert.name, alert.destination}] = alert.since;
    announced_[{alert.name, alert.destination}] = alert;
  }
}

std::vector<Alert> Alerts::conditions(const Status& status) const {
  std::vector<Alert> alerts;
  const auto is_backlog = [limits = settings_](std::int64_t count, Duration age) {
    return count > limits.backlog_events || age > limits.backlog_age;
  };
  if (status.writes_refused) alerts.push_back({"writes_refused", "", status.reason.value()});
  if (status.free_bytes < settings_.disk_low_bytes) {
    alerts.push_back({"disk_low", "", fmt::format("Only {} of the disk is free", format_size(status.free_bytes))});
  }
  if (backup_.last_error) alerts.push_back({"backup_failed", "", "The last backup failed: " + *backup_.last_error});
  if (is_backlog(status.unfanned, status.oldest_unfanned)) {
    alerts.push_back({"events_backlog", "",
                      fmt::format("{} events are not fanned out yet; the oldest has waited {}", status.unfanned,
                                  rounded(status.oldest_unfanned))});
  }
  for (const auto& [name, detail] : set_conditions_) alerts.push_back({name, "", detail});
  for (const auto& [reporter, raised] : reported_) alerts.insert(alerts.end(), raised.begin(), raised.end());
  const BoxClock::Reading time = store_.clock().read();
  if (!time.timeline->is_believed()) alerts.push_back({"clock_wrong", "", describe_wrong_clock(time)});
  const WallTime wall = time.wall;
  if (certificate_expiry_ && *certificate_expiry_ - wall <= certificate_notice) {
    alerts.push_back({"certificate_expiring", "",
                      fmt::format("The TLS certificate {} at {}", *certificate_expiry_ > wall ? "expires" : "expired",
                                  format_time(*certificate_expiry_))});
  }
  for (const LaneStatus& lane : status.lanes) {
    const std::string& name = lane.name();
    if (lane.broken &&
        (!lane.failing_since || time.age(time.instant_of(*lane.failing_since)) >= settings_.failing_for)) {
      // An alert is stored and sent on, out of an erasure's reach, so it never quotes a reply.
      alerts.push_back({"destination_failing", name, fmt::format("{} is failing: {}", name, lane.error_summary)});
    }
    if (is_backlog(lane.tally.pending, lane.oldest_pending - lane.target->shape.batch_wait)) {
      alerts.push_back({"destination_backlog", name,
                        fmt::format("{} is owed {} deliveries; the oldest has waited {}", name, lane.tally.pending,
                                    rounded(lane.oldest_pending))});
    }
    if (lane.lost) alerts.push_back({"mirror_ahead", name, describe_losses(name, *lane.lost)});
    if (lane.dead >= settings_.dead_letters) {
      alerts.push_back({"dead_letters", name, fmt::format("{} has {}", name, counted(lane.dead, "dead letter"))});
    }
  }
  return alerts;
}

std::vector<Alert> Alerts::evaluate(const Status& status) {
  const Lock lock(mutex_);
  auto alerts = damage_ = damage_alerts(store_, damage_);
  std::ranges::copy(conditions(status), std::back_inserter(alerts));
  std::map<Key, WallTime> since;
  for (Alert& alert : alerts) {
    const Key key{alert.name, alert.destination};
    since[key] = alert.since = since_.contains(key) ? since_.at(key) : store_.clock().wall();
  }
  since_ = std::move(since);
  return alerts;
}

void Alerts::announce(const Status& status) {
  const Lock announcing(announcing_);
  const Instant now = store_.clock().now();
  {
    const Lock lock(mutex_);
    std::erase_if(announced_at_, [&, quiet = settings_.quiet](const auto& each) { return each.second + quiet <= now; });
  }
  std::map<Key, Alert> current;
  std::vector<std::pair<Alert, bool>> changes;
  for (const Alert& alert : evaluate(status)) {
    const Key key{alert.name, alert.destination};
    current[key] = alert;
    if (!announced_.contains(key) && !announced_at_.contains(key)) changes.emplace_back(alert, true);
  }
  for (const auto& [key, alert] : announced_) {
    // A queue that has yet to be rebuilt counts nothing.
    if (status.deliveries_stopped && alert.name == "destination_backlog") continue;
    if (!current.contains(key)) changes.emplace_back(alert, false);
  }
  if (changes.empty() && current.contains({"storage_damaged", ""})) store_.damage_signs().note_mended(std::nullopt);
  if (changes.empty()) return;

  store_.writer().write([&](Transaction& transaction) {
    for (const auto& change : changes) announce_alert(transaction, change.first, change.second);
  });
  for (const auto& [alert, raised] : changes) {
    const Key key{alert.name, alert.destination};
    if (raised) {
      log::warn("Alert {}: {}", alert.name, alert.detail);
      announced_[key] = alert;
      announced_at_[key] = now;
    } else {
      log::info("Alert {} cleared{}{}", alert.name, alert.destination.empty() ? "" : " for ", alert.destination);
      announced_.erase(key);
    }
  }
}

std::optional<WallTime> Alerts::certificate_expiry() const {
  const Lock lock(mutex_);
  return certificate_expiry_;
}

void Alerts::set_certificate_expiry(WallTime time) {
  const Lock lock(mutex_);
  certificate_expiry_ = time;
}

void Alerts::set_condition(const std::string& name, const std::optional<std::string>& detail) {
  const Lock lock(mutex_);
  set_conditions_.erase(name);
  if (detail) set_conditions_[name] = *detail;
}

void Alerts::set_conditions(const std::string& reporter, std::vector<Alert> alerts) {
  const Lock lock(mutex_);
  reported_[reporter] = std::move(alerts);
}

AlertSettings Alerts::settings() const {
  const Lock lock(mutex_);
  return settings_;
}

void Alerts::reconfigure(const AlertSettings& settings) {
  const Lock lock(mutex_);
  settings_ = settings;
}

BackupState Alerts::backup() const {
  const Lock lock(mutex_);
  return backup_;
}

void Alerts::set_backup(BackupState state) {
  const Lock lock(mutex_);
  backup_ = std::move(state);
}

}  // namespace outboxd
