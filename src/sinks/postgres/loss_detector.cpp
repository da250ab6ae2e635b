#include "sinks/postgres/loss_detector.hpp"

#include <algorithm>

#include "json/writer.hpp"
#include "model/suspect_note.hpp"

namespace outboxd::postgres {
namespace {

constexpr std::size_t known_rows_max = 4;

}  // namespace

std::vector<std::string> TableFacts::known_ids() const {
  std::vector<std::string> ids;
  ids.reserve(known_rows.size());
  for (const auto& [id, seq] : known_rows) ids.push_back(id);
  return ids;
}

bool TableFacts::are_borne_out_by(const std::string& its_identity, const Versions& found) const {
  return identity == its_identity && std::ranges::all_of(known_rows, [&](const auto& known) {
           const auto row = found.find(known.first);
           return row != found.end() && row->second >= known.second;
         });
}

void TableFacts::note_written(const std::vector<const Document*>& stored, const std::vector<const Document*>& removed) {
  for (const auto* documents : {&stored, &removed}) {
    for (const Document* document : *documents) known_rows.erase(document->key.id);
  }
  if (stored.empty()) return;
  if (known_rows.size() >= known_rows_max) {
    known_rows.erase(std::ranges::min_element(known_rows, {}, &Versions::value_type::second));
  }
  const Document* newest = std::ranges::max(stored, {}, &Document::seq);
  known_rows[newest->key.id] = newest->seq;
}

LossDetector::LossDetector(std::shared_ptr<Notes> notes, const std::string& table_prefix)
    : notes_(std::move(notes)), note_lead_("table." + table_prefix + '/') {}

std::vector<std::string> LossDetector::collections() const {
  std::vector<std::string> names;
  for (const auto& [key, value] : notes_->with_prefix(note_lead_)) names.push_back(key.substr(note_lead_.size()));
  return names;
}

TableFacts LossDetector::facts(const std::string& collection) const {
  const auto note = notes_->get(note_lead_ + collection);
  if (!note) return {};
  const auto json = JsonView::trusted(*note);
  TableFacts facts{.identity = json["identity"].string()};
  for (const auto& [id, seq] : json["rows"].members()) facts.known_rows[id.string()] = Seq{seq.integer().value_or(0)};
  return facts;
}

void LossDetector::keep(const std::string& collection, const TableFacts& facts) {
  if (facts == this->facts(collection)) return;
  if (facts.identity.empty()) return notes_->erase(note_lead_ + collection);
  JsonWriter out;
  out.begin_object().field("identity", facts.identity).key("rows").begin_object();
  for (const auto& [id, seq] : facts.known_rows) out.field(id, seq);
  notes_->set(note_lead_ + collection, out.end_object().end_object().take());
}

bool LossDetector::is_suspect() const { return notes_->get(suspect_note).has_value(); }
void LossDetector::suspect() { notes_->set(suspect_note, "1"); }
void LossDetector::clear_suspicion() { notes_->erase(suspect_note); }

}  // namespace outboxd::postgres
