#include "sinks/meilisearch/loss_detector.hpp"

#include <algorithm>

#include "model/suspect_note.hpp"

namespace outboxd::meilisearch {
namespace {

constexpr const char* address_note = "address";
constexpr const char* index_notes = "index.";
constexpr std::size_t known_documents_max = 3;

}  // namespace

void IndexFacts::add_known(KnownDocument known) {
  // The old ones stay, because a record that has not changed for long is the least likely to be in the next batch.
  if (known_documents.size() == known_documents_max) known_documents.pop_back();
  known_documents.push_back(std::move(known));
}

LossDetector::LossDetector(std::shared_ptr<Notes> notes, const std::string& address) : notes_(std::move(notes)) {
  if (notes_->get(address_note) == address) return;
  for (const std::string& collection : collections()) {
    notes_->erase(index_notes + collection);
    suspect();
  }
  notes_->set(address_note, address);
}

std::vector<std::string> LossDetector::collections() const {
  std::vector<std::string> names;
  for (const auto& note : notes_->with_prefix(index_notes)) {
    names.push_back(note.first.substr(std::string_view(index_notes).size()));
  }
  return names;
}

IndexFacts LossDetector::facts(const std::string& collection) const {
  const auto note = notes_->get(index_notes + collection);
  if (!note) return {};
  const auto json = JsonView::trusted(*note);
  IndexFacts facts{.created_at = json["created_at"].string(),
                   .settings_digest = json["settings_digest"].string(),
                   .settings_reset = JsonText(json["settings_reset"]),
                   .has_our_list = json["has_our_list"].is_true()};
  for (const auto& [key, seq] : json["witnesses"].members()) {
    facts.known_documents.push_back({key.string(), Seq{seq.integer().value_or(0)}});
  }
  return facts;
}

void LossDetector::update(const std::string& collection, const std::function<void(IndexFacts&)>& change) {
  const Lock lock(mutex_);
  IndexFacts changed = facts(collection);
  change(changed);
  JsonWriter out;
  out.begin_object().field("created_at", changed.created_at).field("has_our_list", changed.has_our_list);
  out.field("settings_digest", changed.settings_digest).field("settings_reset", changed.settings_reset);
  out.key("witnesses").begin_object();
  for (const KnownDocument& known : changed.known_documents) out.field(known.key, known.seq);
  notes_->set(index_notes + collection, out.end_object().end_object().take());
}

void LossDetector::saw_index(const std::string& collection, std::optional<JsonView> index) {
  const std::string created_at = index ? (*index)["createdAt"].string() : "";
  if (facts(collection).created_at == created_at) return;
  update(collection, [&](IndexFacts& facts) {
    // Adding to a dropped index makes it again without a word, with only the new documents and no settings.
    if (!facts.created_at.empty() && facts.created_at != created_at) {
      suspect();
      facts = {};
    }
    facts.created_at = created_at;
  });
}

void LossDetector::saw_known(const std::string& collection, const KnownDocument& known,
                             const std::optional<Stamp>& found) {
  if (found && found->seq >= known.seq) return;
  update(collection, [&](IndexFacts& facts) {
    // A write dismisses the known documents that it is about to change, and may have done so while we asked.
    if (std::ranges::find(facts.known_documents, known) == facts.known_documents.end()) return;
    suspect();
    facts.known_documents.clear();
  });
}

void LossDetector::saw_documents(const std::string& collection, const std::vector<Stamp>& stamps) {
  if (stamps.empty()) return;
  update(collection, [&](IndexFacts& facts) {
    if (facts.known_documents.empty()) facts.add_known({stamps.front().key, stamps.front().seq});
  });
}

bool LossDetector::is_suspect() const { return notes_->get(suspect_note).has_value(); }
void LossDetector::suspect() { notes_->set(suspect_note, "1"); }
void LossDetector::clear_suspicion() { notes_->erase(suspect_note); }

}  // namespace outboxd::meilisearch
