#include "delivery/actions/later_versions.hpp"

#include <algorithm>

#include "store/store.hpp"
#include "store/tables/outbox.hpp"
#include "store/tables/records.hpp"

namespace outboxd {

namespace {

/// So that no snapshot stays open for long.
constexpr int rows_at_once = 5000;

bool has_arrived_or_will(DeliveryState state) {
  return state == DeliveryState::delivered || state == DeliveryState::pending || state == DeliveryState::in_flight;
}

}  // namespace

LaterVersions::LaterVersions(Store& store, const DeliveryView& view, Tracer& tracer) : store_(store), tracer_(tracer) {
  for (const LaneState& lane : view.state().lanes) {
    const Destination& destination = lane.destination();
    if (destination.kind->replaces_records(destination.fields.view())) intakes_[lane.id()] = lane.intake;
  }
}

void LaterVersions::add(const StoredDeadLetter& letter) {
  if (letter.subject.empty() || !intakes_.contains(letter.destination)) return;
  Versions& versions = subjects_[letter.subject][letter.destination];
  versions.oldest = std::min(versions.oldest, letter.event);
  versions.newest = std::max(versions.newest, {letter.event, letter.id});
  reached_ = std::min(reached_, letter.event);
}

void LaterVersions::read() {
  std::map<std::string_view, std::vector<Seq>> retained;
  for (bool more = !subjects_.empty(); more;) {
    const auto database = store_.readers().for_api();
    Rows rows = database->query("SELECT seq, subject, about_record FROM outbox WHERE seq > ? ORDER BY seq", reached_);
    for (int read = 0; read < rows_at_once && (more = rows.next()); ++read) {
      reached_ = Seq{rows.integer(0)};
      const auto found = subjects_.find(rows.text(1));
      if (found != subjects_.end() && rows.integer(2) != 0) retained[found->first].push_back(reached_);
    }
  }
  for (const auto& [subject, by_destination] : subjects_) judge(subject, retained[subject]);
}

void LaterVersions::judge(const std::string& subject, const std::vector<Seq>& retained) {
  for (auto& [id, versions] : subjects_.at(subject)) {
    const Intake& intake = *intakes_.at(id);
    versions.overtaking = pruned_last_change(subject, retained, intake, versions.newest.first);
    for (auto seq = retained.rbegin(); seq != retained.rend() && *seq > std::max(versions.oldest, versions.overtaking);
         ++seq) {
      const auto entry = find_entry(*store_.readers().for_api(), *seq);
      if (!entry || !intake.takes(*entry)) continue;
      for (const DeliveryTrace& trace : tracer_.trace(*entry)) {
        if (trace.destination == intake.destination().name && has_arrived_or_will(trace.state))
          versions.overtaking = *seq;
      }
    }
  }
}

Seq LaterVersions::pruned_last_change(const std::string& subject, const std::vector<Seq>& retained,
                                      const Intake& intake, Seq letter) {
  const auto database = store_.readers().for_api();
  const RecordKey key = RecordKey::of_subject(subject);
  const Filter& filter = intake.destination().filter;
  const auto is_taken = [&](std::string_view verb, JsonView data) {
    return filter.takes(Event::make(Fact::of_record(key, verb, data), {}, 0, {}, {}));
  };
  if (const auto record = find_sound_record(*database, key)) {
    return !has_entry(*database, record->seq) && is_taken("updated", record->data.view()) ? record->seq : Seq{};
  }
  // A reconcile sends a mirror the snapshot of a record that is gone, which is no change of it.
  auto last = find_entry(*database, letter);
  for (auto seq = retained.rbegin(); seq != retained.rend() && *seq > letter; ++seq) {
    auto entry = find_entry(*database, *seq);
    if (!entry || (entry->event.is_record("snapshot") && entry->event.data().is(JsonType::null))) continue;
    last = std::move(entry);
    break;
  }
  return last && !last->event.is_record("deleted") && is_taken("deleted", last->event.data()) ? next(last->seq) : Seq{};
}

void LaterVersions::read_on(Database& database) {
  if (subjects_.empty()) return;
  scan_entries(database, reached_, [&](const Entry& entry) {
    reached_ = entry.seq;
    const auto found = entry.event.about_record && entry.event.seq == entry.seq
                           ? subjects_.find(entry.event.subject.value())
                           : subjects_.end();
    if (found == subjects_.end()) return true;
    for (auto& [id, versions] : found->second) {
      if (intakes_.at(id)->takes(entry)) versions.overtaking = entry.seq;
    }
    return true;
  });
}

bool LaterVersions::would_overwrite(const StoredDeadLetter& letter) const {
  const auto found = subjects_.find(letter.subject);
  if (found == subjects_.end() || !found->second.contains(letter.destination)) return false;
  const Versions& versions = found->second.at(letter.destination);
  // Letters are redriven by their ids, and without ordering they would race.
  const bool is_unordered = intakes_.at(letter.destination)->destination().ordering == Ordering::none;
  const bool follows_newest =
      letter.event < versions.newest.first && (is_unordered || letter.id > versions.newest.second);
  return letter.is_superseded || letter.event < versions.overtaking || follows_newest;
}

}  // namespace outboxd
