#include "delivery/actions/trace.hpp"

#include <algorithm>

#include "delivery/lane/payloads.hpp"
#include "delivery/progress_saver.hpp"
#include "json/difference.hpp"
#include "model/erased.hpp"
#include "store/tables/alerts.hpp"
#include "store/tables/dead_letters.hpp"
#include "store/tables/deleted_destinations.hpp"
#include "store/tables/outbox.hpp"
#include "store/tables/progress.hpp"

namespace outboxd {
namespace {

/// Whether the filter may take an update only because it lacks its old values. If damage took those after the relay
/// had passed it, it was never owed.
bool is_taken_blindly(const Intake& intake, const Event& event) {
  if (!event.is_record("updated") || !event.change.empty() || is_erased(event)) return false;
  Entry unchanged{.seq = event.seq, .event = event};
  unchanged.event.change = describe_change(event.data(), event.data());
  return !intake.takes(unchanged);
}

/// The saved progress says that the delivery has ended, and each end but an arrival is saved along with that.
void explain_end(Database& database, Sighting& sighting, const Event& event) {
  const Destination& destination = sighting.intake->destination();
  const Owed& ended = sighting.ended.value();
  DeliveryTrace& trace = sighting.trace;
  const bool may_be_merged = destination.traits().is_mirror && !sighting.last_verdict;
  if (sighting.last_verdict == Verdict::delivered) {
    trace.state = DeliveryState::delivered;
  } else if (is_dead(database, destination.id, event.seq, ended.seq) ||
             Payloads::of(destination).died_with_another(database, destination.id, ended)) {
    trace.state = DeliveryState::dead;
  } else if (const Seq carrier =
                 (may_be_merged ? find_discarded_carrier(database, destination.id, ended.group, ended.seq)
                                : std::nullopt)
                     .value_or(ended.seq);
             was_discarded(database, destination.id, carrier)) {
    trace.drop = why_dropped(database, destination.id, carrier);
    trace.state = is_by_delay(trace.drop) ? DeliveryState::dropped : DeliveryState::discarded;
    if (trace.drop == Drop::redriven) {
      trace.state = DeliveryState::unconfirmed;
      trace.drop = Drop::none;
    }
  } else {
    const bool is_open = sighting.last_verdict || (ended.seq == event.seq && is_taken_blindly(*sighting.intake, event));
    trace.state = is_open ? DeliveryState::unconfirmed : DeliveryState::delivered;
  }
}

/// Those that carried the event to the destination, oldest first.
std::vector<Seq> entries_for(const DeletedDestination& deleted, const Entry& entry, const Repeats& repeats) {
  const bool took =
      entry.target ? entry.target == deleted.id
                   : deleted.filter && deleted.filter->takes(entry.event) && !is_alert_about(entry.event, deleted.name);
  std::vector<Seq> entries;
  if (took) entries.push_back(entry.seq);
  for (const auto& [target, seq] : repeats) {
    if (target == deleted.id) entries.push_back(seq);
  }
  return entries;
}

}  // namespace

std::vector<DeliveryTrace> Tracer::trace(const Entry& entry) {
  const Repeats repeats = entries_that_repeat(*store_.readers().for_api(), entry.seq);
  std::vector<Sighting> sightings = view_.sight_event(entry, repeats);
  // For the changes that a mirror had merged into a dead letter.
  saver_.save_dead_letters();
  const auto database = store_.readers().for_api();
  std::vector<DeliveryTrace> traces;
  for (Sighting& sighting : sightings) {
    if (sighting.ended) explain_end(*database, sighting, entry.event);
    const bool left_a_mark = !sighting.trace.attempts.empty() || sighting.trace.state == DeliveryState::discarded ||
                             sighting.trace.state == DeliveryState::dropped;
    if (is_erased(entry.event) && !left_a_mark && !sighting.intake->takes(entry)) continue;
    traces.push_back(std::move(sighting.trace));
  }
  return traces;
}

std::vector<ExplainedTrace> Tracer::trace_living_and_deleted(const Entry& entry) {
  std::vector<ExplainedTrace> traces;
  for (DeliveryTrace& living : trace(entry)) traces.push_back({std::move(living)});
  const Repeats repeats = entries_that_repeat(*store_.readers().for_api(), entry.seq);
  const auto all_deleted = deleted_since(*store_.readers().for_api(), entry.seq);
  for (const DeletedDestination& deleted : all_deleted) {
    const auto entries = entries_for(deleted, entry, repeats);
    if (entries.empty()) continue;
    DeliveryTrace gone{deleted.name, DeliveryState::unconfirmed};
    for (const Seq seq : entries)
      std::ranges::move(view_.attempts_at(seq, deleted.id), std::back_inserter(gone.attempts));
    if (std::ranges::count(gone.attempts, Verdict::delivered, &Attempt::verdict) > 0)
      gone.state = DeliveryState::delivered;
    traces.push_back({.trace = std::move(gone), .deleted_at = deleted.deleted_at});
  }
  return traces;
}

std::vector<ExplainedTrace> Tracer::explain(const Entry& entry) {
  std::vector<ExplainedTrace> traces = trace_living_and_deleted(entry);
  if (entry.target || !entry.event.about_record) return traces;
  const auto is_named = [&](const std::string& name) {
    return std::ranges::any_of(traces, [&](const ExplainedTrace& each) { return each.trace.destination == name; });
  };
  const auto snapshots = snapshots_of(*store_.readers().for_api(), entry.event.subject.value(), entry.seq);
  for (const Seq seq : snapshots) {
    const auto snapshot = find_entry(*store_.readers().for_api(), seq);
    if (!snapshot) continue;
    // A mirror is sent a record again whenever it is mended, which is no news where it had this very change.
    const bool is_refresh = snapshot->event.data().is(JsonType::null);
    for (ExplainedTrace& sent : trace_living_and_deleted(*snapshot)) {
      if (is_refresh && is_named(sent.trace.destination)) continue;
      sent.snapshot = snapshot->event;
      traces.push_back(std::move(sent));
    }
  }
  return traces;
}

}  // namespace outboxd
