#include "replica/drill.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "backup/backup.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "json/writer.hpp"
#include "monitoring/alerts.hpp"
#include "replica/restore.hpp"
#include "store/store.hpp"
#include "store/tables/counters.hpp"
#include "store/tables/outbox.hpp"
#include "store/tables/sealed_secrets.hpp"

namespace outboxd {
namespace {

constexpr std::string_view property = "drill";
/// After a failure. It doubles with each further one, since every try downloads the replica again.
constexpr Duration first_retry = 1h;
/// Fewer than a restore has, since deliveries share the link.
constexpr std::size_t connections = 4;
/// After the first snapshot. A box that has just been set up or restored is busy, and may be restarted a few times.
constexpr Duration first_delay = 5min;

std::string branch_url_of(const ReplicaStatus& replica) {
  return fmt::format("{}/{}", replica.url, replica.branch.text());
}

}  // namespace

Drill::Drill(Store& store, Alerts& alerts, Replicator& replicator, const ReplicaSettings& settings,
             std::string key_file, ObjectStore::Open open)
    : store_(store),
      alerts_(alerts),
      replicator_(replicator),
      every_(settings.drill_every),
      folder_(settings.drill_folder.empty() ? store.folder().path : settings.drill_folder),
      key_file_(std::move(key_file)),
      open_(std::move(open)),
      objects_(open_([this] { return stopping_.load(); })) {
  DraftFile::remove_leftovers(folder_ + "/outboxd-drill");
  const auto saved = load(*store.readers().for_worker());
  adopt(saved.value_or(Outcome{store.clock().now()}));
  is_saved_ = saved || !every_;
  const ReplicaStatus replica = replicator.status();
  const Lock lock(mutex_);
  note(replica);
}

void Drill::start() {
  worker_.emplace("drill", bell_, [this] { return run_once(); });
}

void Drill::stop() {
  stopping_ = true;
  worker_.reset();
}

void Drill::request() {
  const Lock lock(mutex_);
  is_running_ = true;
  bell_.ring();
}

std::optional<Duration> Drill::time_left() const {
  if (!every_) return std::nullopt;
  const Duration pause = last_.failures == 0 ? *every_ : first_retry * (1 << std::min<int>(last_.failures - 1, 16));
  Duration left = std::min(pause, *every_) - store_.clock().age(last_.since);
  const Instant now = store_.clock().now();
  if (is_untried_) left = std::min(left, restorable_since_.value_or(now) + first_delay - now);
  return std::max(0ms, left);
}

void Drill::note(const ReplicaStatus& replica) {
  is_untried_ = last_.branch_url != branch_url_of(replica);
  if (!is_untried_ || !replica.last_at) {
    restorable_since_.reset();
  } else if (!restorable_since_) {
    restorable_since_ = store_.clock().now();
  }
}

Duration Drill::run_once() {
  save();
  const ReplicaStatus before = replicator_.status();
  {
    const Lock lock(mutex_);
    note(before);
    const Duration left = time_left().value_or(1h);
    // Time off may come to count meanwhile.
    if (!is_running_ && left > 0ms) return std::min<Duration>(left, 1min);
    is_running_ = true;
  }
  if (before.state == "copying") return 100ms;

  Outcome outcome;
  try {
    outcome = rehearse(before);
    log::info("The drill restored {} from the replica, as of {}", counted(outcome.records, "record"),
              format_time(outcome.moment.value()));
  } catch (const Problem& problem) {
    if (stopping_) return 1h;
    const ReplicaStatus now = replicator_.status();
    // A disk that is away looks like an empty folder to whoever has not seen it mounted, as the uploads have.
    const bool is_away = problem.is(code::not_found) && now.last_error;
    const bool is_damage = !is_away && (problem.is(code::data_damaged) || problem.is(code::not_found));
    // What it was reading may have been pruned under it.
    if (is_damage && now.last_snapshot != before.last_snapshot) return 0ms;
    const bool mends = is_damage && before.last_at;
    // One that is under way mends it too, and on a slow link must not be begun again and again.
    if (mends && !before.snapshot_percent) replicator_.start_afresh();
    const std::string hint = mends ? "A new snapshot has been started." : problem.hint;
    outcome.error = hint.empty() ? problem.what() : fmt::format("{}. {}", problem.what(), hint);
    if (is_away) outcome.error = *now.last_error;
    log::error("The drill failed: {}", outcome.error);
    const Lock lock(mutex_);
    outcome.failures = last_.failures + 1;
  }
  outcome.since = store_.clock().now();
  if (before.last_at) outcome.branch_url = branch_url_of(before);
  adopt(outcome);
  return 0ms;
}

Drill::Outcome Drill::rehearse(const ReplicaStatus& replica) {
  if (!replica.last_at) {
    throw Problem(code::storage_error, "The replica has nothing to restore yet", replica.last_error.value_or(""));
  }
  const KeyRing keys = KeyRing::read(key_file_);
  require_room(file_bytes(store_.folder().database()) - unused_bytes(*store_.readers().for_worker()));
  const DraftFile scratch(folder_ + "/outboxd-drill");
  const auto on_progress = [&](std::int64_t done, std::int64_t total) {
    if (stopping_) throw Problem(code::overloaded, "The drill was stopped");
    require_room(0);
    const Lock lock(mutex_);
    percent_ = 100 * done / std::max<std::int64_t>(1, total);
  };
  const auto open = [this](ObjectStore::Stop stop) {
    return open_([this, stop = std::move(stop)] { return stopping_ || stop(); });
  };
  const RestoredMoment restored = fetch_database(*objects_, keys,
                                                 {.path = scratch.path(),
                                                  .branch = replica.branch.text(),
                                                  .on_progress = on_progress,
                                                  .connections = {open, connections}});
  // Objects that are gone from the chain's end leave no gap, so only the box can tell.
  if (restored.number < replica.last_moment) {
    throw Problem(code::data_damaged, fmt::format("The replica ends at {}, although the box has stored up to {}",
                                                  format_time(restored.at), format_time(*replica.last_at)));
  }
  Database database(scratch.path(), Database::Access::read_only);
  require_key(database, keys);
  return {.moment = restored.at, .records = database.integer("SELECT count(*) FROM records").value_or(0)};
}

void Drill::require_room(std::int64_t bytes) const {
  // Nearer to the floor than this, the server would prune events of any age.
  const std::int64_t reserve = store_.disk().floor_bytes() + store_.disk().floor_bytes() / 4;
  if (free_bytes(folder_) >= bytes + reserve) return;
  throw Problem(code::disk_full, fmt::format("There is no room in {} for a copy of the data", folder_),
                "Under [replica], set drill_folder to a folder on another disk, or drill to \"off\".");
}

void Drill::adopt(const Outcome& outcome) {
  alerts_.set_condition("drill_failed", outcome.failures == 0
                                            ? std::nullopt
                                            : std::optional("The replica could not be restored: " + outcome.error));
  is_saved_ = false;
  const Lock lock(mutex_);
  last_ = outcome;
  is_untried_ = outcome.branch_url.empty();
  is_running_ = false;
  percent_.reset();
}

std::optional<Drill::Outcome> Drill::load(Database& database) try {
  const JsonText text = JsonText::parse(read_property(database, property));
  const JsonView saved = text.view();
  const auto number = [&](std::string_view name) { return saved[name].integer().value_or(0); };
  return Outcome{Instant(Duration(number("instant"))), number("failures"), saved["error"].string(),
                 parse_time(saved["moment"].string()), number("records"),  saved["branch_url"].string()};
} catch (const Problem&) {
  return std::nullopt;
}

void Drill::save() try {
  if (is_saved_) return;
  JsonWriter out;
  {
    const Lock lock(mutex_);
    out.begin_object().field("instant", millis(last_.since));
    out.field("failures", last_.failures).field("error", last_.error);
    out.field("moment", last_.moment).field("records", last_.records).field("branch_url", last_.branch_url);
  }
  const std::string text = out.end_object().take();
  store_.writer().write([&](Transaction& transaction) { write_property(transaction.database(), property, text); });
  is_saved_ = true;
} catch (const Problem& problem) {
  log::debug("The drill's outcome is not saved yet: {}", problem.what());
}

void Drill::write_status(JsonWriter& out) const {
  const Lock lock(mutex_);
  const auto only_if = [](bool holds, auto value) { return holds ? std::optional(value) : std::nullopt; };
  const bool has_run = last_.moment || last_.failures > 0;
  const auto left = time_left();
  out.begin_object().field("every", only_if(every_.has_value(), format_duration(every_.value_or(0s))));
  out.field("running", is_running_).field("percent", percent_);
  out.field("last_at", only_if(has_run, store_.clock().wall_at(last_.since)))
      .field("ok", only_if(has_run, last_.failures == 0));
  out.field("last_error", only_if(last_.failures > 0, last_.error)).field("moment", last_.moment);
  out.field("records", only_if(last_.moment.has_value(), last_.records));
  out.field("next_at", only_if(left && !is_running_, store_.clock().wall() + left.value_or(0s))).end_object();
}

}  // namespace outboxd
