#include "delivery/lanes.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace outboxd {
namespace {

std::map<DestinationId, std::int64_t> dead_letters_among(const std::vector<Change>& changes) {
  std::map<DestinationId, std::int64_t> counts;
  for (const Change& change : changes) {
    if (std::holds_alternative<DeadLetter>(change.what)) ++counts[change.destination];
  }
  return counts;
}

}  // namespace

Problem no_such_destination(std::string_view name) {
  return {code::not_found, "There is no destination " + quote(name), "GET /v1/destinations lists them."};
}

Lane& Lanes::add(std::shared_ptr<const Intake> intake, std::shared_ptr<Notes> notes) {
  auto lane = std::make_unique<Lane>(services_, std::move(intake), std::move(notes));
  services_.budget.lanes = lanes_.size() + 1;
  const auto place = std::ranges::upper_bound(lanes_, lane->name(), {}, &Lane::name);
  Lane& added = **lanes_.insert(place, std::move(lane));
  list_intakes();
  return added;
}

void Lanes::reconfigure(Lane& lane, std::shared_ptr<const Intake> intake) {
  lane.reconfigure(std::move(intake));
  list_intakes();
}

void Lanes::remove(const Lane& lane) {
  lanes_.erase(std::ranges::find(lanes_, &lane, &std::unique_ptr<Lane>::get));
  services_.budget.lanes = lanes_.size();
  list_intakes();
}

Lane* Lanes::find(std::string_view name) const {
  const auto found = std::ranges::find(lanes_, name, &Lane::name);
  return found == lanes_.end() ? nullptr : found->get();
}

Lane* Lanes::find(DestinationId id) const {
  const auto found = std::ranges::find(lanes_, id, &Lane::id);
  return found == lanes_.end() ? nullptr : found->get();
}

Lane& Lanes::named(std::string_view name) const {
  Lane* lane = find(name);
  if (lane == nullptr) throw no_such_destination(name);
  return *lane;
}

void Lanes::list_intakes() {
  intakes_.clear();
  for (const auto& lane : lanes_) intakes_.push_back(lane->intake());
}

void Lanes::attach(const OpenedQueue& opened) {
  auto dead_unsaved = dead_letters_among(opened.journal);
  std::map<DestinationId, Notes::Changes> notes;
  for (const Change& change : opened.journal) {
    if (const auto* note = std::get_if<NoteChange>(&change.what)) notes[change.destination][note->key] = note->value;
  }
  for (const Progress& progress : opened.saved.progress) {
    const DestinationId id = progress.destination;
    Lane* lane = find(id);
    if (lane == nullptr) continue;
    lane->attach(*opened.queue, progress);
    lane->count_dead_letters(opened.dead_letters.at(id), dead_unsaved[id] - lane->dead_letters_unsaved());
    if (ever_attached_) {
      lane->journal_all_notes();
    } else if (notes.contains(id)) {
      lane->restore_notes(notes.at(id));
    }
    lane->resume_leases();
    if (opened.rebuilt_after_loss) lane->ask_for_reconcile();
  }
  ever_attached_ = true;
}

void Lanes::detach() {
  for (const auto& lane : lanes_) lane->detach();
  services_.recent = {};
}

void Lanes::land(Instant now) {
  for (auto& [destination, flight, outcomes] : services_.inbox.take()) {
    if (Lane* lane = find(destination)) lane->land(flight, std::move(outcomes), now);
  }
  if (now < next_deadline_) return;
  for (const auto& lane : lanes_) lane->end_overdue(now);
}

Instant Lanes::launch(Instant now, bool is_caught_up) {
  Instant due = never;
  // Workers ask for themselves, so they take no turn.
  for (const auto& lane : lanes_) {
    if (lane->workers() != nullptr) due = std::min(due, lane->launch(now, is_caught_up));
  }
  if (sequential_ && has_flights()) return due;
  std::optional<std::size_t> first_starved;
  for (std::size_t served = 0; served < lanes_.size(); ++served) {
    const std::size_t index = turn_++ % lanes_.size();
    Lane& lane = *lanes_[index];
    if (lane.workers() != nullptr) continue;
    due = std::min(due, lane.launch(now, is_caught_up));
    if (sequential_ && !lane.flights().empty()) break;
    if (!first_starved && lane.is_starved()) first_starved = index;
  }
  // Room in the budget goes to the lanes in turn, not always to the same ones.
  if (first_starved) turn_ = *first_starved;
  return due;
}

Instant Lanes::end_step() {
  next_deadline_ = never;
  for (const auto& lane : lanes_) {
    lane->journal_notes();
    next_deadline_ = std::min(next_deadline_, lane->next_deadline());
  }
  return next_deadline_;
}

bool Lanes::has_flights() const {
  return std::ranges::any_of(lanes_, [](const auto& lane) { return lane->has_requests_out(); });
}

void Lanes::journal_notes() {
  for (const auto& lane : lanes_) lane->journal_notes();
}

void Lanes::finish_save(const ProgressSave& save, const std::map<DestinationId, std::int64_t>& dead_letters) {
  auto newly_saved = dead_letters_among(save.changes);
  for (const auto& lane : lanes_) {
    const auto saved = dead_letters.find(lane->id());
    if (saved != dead_letters.end()) lane->count_dead_letters(saved->second, -newly_saved[lane->id()]);
  }
}

}  // namespace outboxd
