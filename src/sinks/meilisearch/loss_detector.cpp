#include "sinks/meilisearch/loss_detector.hpp"

#include <algorithm>

#include "model/suspect_note.hpp"

namespace outboxd::meilisearch {
namespace {

constexpr const char* address_note = "address";
constexpr const char* index_notes = "index.";
constexpr std::size_t witnesses_max = 3;

}  // namespace

void IndexFacts::add_witness(Witness witness) {
  // The old ones stay, because a record that has not changed for long is the least likely to be in the next batch.
  if (witnesses.size() == witnesses_max) witnesses.pop_back();
  witnesses.push_back(std::move(witness));
}

Ledger::Ledger(std::shared_ptr<Notes> notes, const std::string& address) : notes_(std::move(notes)) {
  if (notes_->get(address_note) == address) return;
  for (const std::string& collection : collections()) {
    notes_->erase(index_notes + collection);
    suspect();
  }
  notes_->set(address_note, address);
}

std::vector<std::string> Ledger::collections() const {
  std::vector<std::string> names;
  for (const auto& note : notes_->with_prefix(index_notes)) {
    names.push_back(note.first.substr(std::string_view(index_notes).size()));
  }
  return names;
}

IndexFacts Ledger::facts(const std::string& collection) const {
  const auto note = notes_->get(index_notes + collection);
  if (!note) return {};
  const auto json = JsonView::trusted(*note);
  IndexFacts facts{.created_at = json["created_at"].string(),
                   .made_by_us = json["made_by_us"].is_true(),
                   .settings_digest = json["settings_digest"].string()};
  for (const auto& [key, seq] : json["witnesses"].members()) {
    facts.witnesses.push_back({key.string(), Seq{seq.integer().value_or(0)}});
  }
  return facts;
}

void Ledger::update(const std::string& collection, const std::function<void(IndexFacts&)>& change) {
  const Lock lock(mutex_);
  IndexFacts changed = facts(collection);
  change(changed);
  JsonWriter out;
  out.begin_object().field("created_at", changed.created_at).field("made_by_us", changed.made_by_us);
  out.field("settings_digest", changed.settings_digest).key("witnesses").begin_object();
  for (const Witness& witness : changed.witnesses) out.field(witness.key, witness.seq);
  notes_->set(index_notes + collection, out.end_object().end_object().take());
}

void Ledger::saw_index(const std::string& collection, std::optional<JsonView> index) {
  const std::string created_at = index ? (*index)["createdAt"].string() : "";
  if (facts(collection).created_at == created_at) return;
  update(collection, [&](IndexFacts& facts) {
    // Adding to a dropped index makes it again without a word, with only the new documents and no settings.
    if (!facts.created_at.empty() && facts.created_at != created_at) {
      suspect();
      facts = {.made_by_us = facts.made_by_us && index};
    }
    facts.created_at = created_at;
  });
}

void Ledger::saw_witness(const std::string& collection, const Witness& witness, const std::optional<Stamp>& found) {
  if (found && found->seq >= witness.seq) return;
  update(collection, [&](IndexFacts& facts) {
    // A write dismisses the witnesses that it is about to change, and may have done so while we asked.
    if (std::ranges::find(facts.witnesses, witness) == facts.witnesses.end()) return;
    suspect();
    facts.witnesses.clear();
  });
}

void Ledger::saw_documents(const std::string& collection, const std::vector<Stamp>& stamps) {
  if (stamps.empty()) return;
  update(collection, [&](IndexFacts& facts) {
    if (facts.witnesses.empty()) facts.add_witness({stamps.front().key, stamps.front().seq});
  });
}

bool Ledger::is_suspect() const { return notes_->get(suspect_note).has_value(); }
void Ledger::suspect() { notes_->set(suspect_note, "1"); }
void Ledger::clear_suspicion() { notes_->erase(suspect_note); }

}  // namespace outboxd::meilisearch
