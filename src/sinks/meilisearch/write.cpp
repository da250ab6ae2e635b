#include "sinks/meilisearch/write.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "sinks/meilisearch/errors.hpp"
#include "sinks/meilisearch/tuning.hpp"

namespace outboxd::meilisearch {
namespace {

constexpr int tries_before_blame = 3;

}  // namespace

Write::Write(std::shared_ptr<Server> server, std::shared_ptr<Conversation> conversation, Changes changes,
             std::function<void(const WriteResult&)> done)
    : server_(std::move(server)),
      conversation_(std::move(conversation)),
      detector_(server_->detector),
      changes_(std::move(changes)),
      path_(server_->settings.path_of(collection_)),
      done_(std::move(done)) {}

void Write::start() {
  if (server_->settled.contains(collection_)) return inspect();
  conversation_->await_earlier("indexUids=" + server_->settings.uid_of(collection_),
                               [self = shared_from_this()](const Answer& answer) {
                                 answer.ok() ? self->inspect() : self->fail(answer.blameless());
                               });
}

void Write::inspect() {
  ask(path_, [this](const Answer& index) { on_index(index); });
}

void Write::on_index(const Answer& index) {
  if (index.is_error("index_not_found")) {
    detector_.saw_index(collection_, std::nullopt);
    if (changes_.additions.empty()) return finish();
    return configured_ ? fail(index.blameless()) : apply_settings();
  }
  if (!index.ok()) return fail(index.blameless());
  if (const JsonView key = index["primaryKey"]; !key.is(JsonType::null) && key.string() != primary_key) {
    // Not an outage, which would hold back the other collections. Nothing of ours is there to be removed.
    result_.additions = {
        .verdict = Verdict::failed,
        .error = fmt::format("The index {} has the primary key {}, not {}, and is left alone. Set index_prefix, "
                             "or delete the index",
                             server_->settings.uid_of(collection_), quote(key.string()), primary_key)};
    return finish();
  }
  detector_.saw_index(collection_, index.body.view());
  if (!configured_ && needs_settings(*server_, collection_)) return apply_settings();
  hear_last_witness();
}

// This also makes a missing index, so that none ever exists without its settings.
void Write::apply_settings() {
  configured_ = true;
  Tuning::make(server_, conversation_, collection_, [self = shared_from_this()](const Outcome& outcome) {
    outcome.verdict == Verdict::delivered ? self->inspect() : self->fail(outcome);
  })->apply_settings();
}

// A known document is best questioned after the write, when no wipe can slip in between. One that the write changes
// can't be.
void Write::hear_last_witness() {
  const auto known_documents = detector_.facts(collection_).known_documents;
  const bool none_stays =
      std::ranges::all_of(known_documents, [this](const KnownDocument& each) { return changes(each); });
  if (none_stays && !known_documents.empty()) return question(known_documents.back(), &Write::add);
  add();
}

void Write::add() {
  detector_.update(collection_, [this](IndexFacts& facts) {
    std::erase_if(facts.known_documents, [this](const KnownDocument& each) { return changes(each); });
  });
  if (changes_.additions.empty()) return remove();
  // A larger batch that is refused blames nobody yet: it is split.
  send_additions(changes_.added_count == 1 ? tries_before_blame : 1);
}

// Meilisearch runs waiting tasks as one, and someone else's malformed `_geo` or `_vectors` then fails ours too.
void Write::send_additions(int tries_left) {
  // POST replaces, where PUT would keep removed fields. A primary key that is not named is guessed, and merges records.
  Call call{"POST", fmt::format("{}/documents?primaryKey={}", path_, primary_key),
            tries_left > 1 ? changes_.additions : std::move(changes_.additions)};
  run_task(std::move(call), [this, tries_left](Outcome outcome) {
    const bool by_task = outcome.status == 0;
    if (outcome.verdict == Verdict::rejected && by_task) {
      if (tries_left > 1) return send_additions(tries_left - 1);
      if (!may_be_ours(outcome.error)) outcome.verdict = Verdict::failed;
    }
    if (is_outage(outcome)) return fail(outcome);
    result_.additions = std::move(outcome);
    result_.additions.verdict == Verdict::delivered ? list_fields() : remove();
  });
}

// After the additions, so that a record that is refused leaves no names behind.
void Write::list_fields() {
  if (are_covered(*server_, collection_, changes_.fields)) return remove();
  Tuning::make(server_, conversation_, collection_, [self = shared_from_this()](const Outcome& outcome) {
    outcome.verdict == Verdict::delivered ? self->remove() : self->fail(outcome);
  })->list_fields();
}

bool Write::may_be_ours(const std::string& error) const {
  if (error.starts_with("invalid_document_geo")) {
    const auto holds = [&](std::string_view words) { return error.find(words) != std::string::npos; };
    const auto is_named = [&](const std::string& key) { return holds(clip(key, limits::id_bytes_max)); };
    return changes_.has_place && (!holds("with the id") || std::ranges::any_of(changes_.keys, is_named));
  }
  if (error.starts_with("invalid_vector") || error.starts_with("too_many_vectors")) return changes_.has_vectors;
  // Our keys are always there and well-formed.
  return !error.starts_with("invalid_document_id") && !error.starts_with("missing_document_id");
}

void Write::remove() {
  if (changes_.removals.empty()) return verify();
  run_task({"POST", path_ + "/documents/delete-batch", std::move(changes_.removals)}, [this](Outcome outcome) {
    // A removal carries no document that could be at fault.
    if (outcome.verdict == Verdict::rejected) outcome.verdict = Verdict::failed;
    result_.removals = std::move(outcome);
    is_outage(result_.removals) ? finish() : verify();
  });
}

// From here on the outcomes stand. What can't be asked now is asked by the next write or the next regular check.
void Write::verify() {
  ask(path_, [this](const Answer& index) {
    if (index.ok()) detector_.saw_index(collection_, index.body.view());
    if (index.is_error("index_not_found")) detector_.saw_index(collection_, std::nullopt);
    const auto known_documents = detector_.facts(collection_).known_documents;
    if (index.ok() && !known_documents.empty()) return question(known_documents.back(), &Write::find_known);
    find_known();
  });
}

void Write::find_known() {
  if (changes_.known && result_.additions.verdict == Verdict::delivered) {
    detector_.update(collection_, [this](IndexFacts& facts) { facts.add_known(*changes_.known); });
  }
  if (!detector_.facts(collection_).known_documents.empty()) return finish();
  ask(fmt::format("{}/documents?limit=100&{}", path_, stamp_fields), [this](const Answer& page) {
    detector_.saw_documents(collection_, stamps_in(page.body.view(), server_->format));
    finish();
  });
}

void Write::ask(std::string path, std::function<void(const Answer&)> then) {
  conversation_->ask({.path = std::move(path)},
                     [self = shared_from_this(), then = std::move(then)](const Answer& answer) { then(answer); });
}

void Write::run_task(Call call, std::function<void(Outcome)> then) {
  server_->settled.erase(collection_);
  conversation_->ask(std::move(call), [self = shared_from_this(), then = std::move(then)](const Answer& summary) {
    if (!summary.ok()) {
      // A request that timed out may still be applied after a later one, which only a reconcile would show.
      if (summary.outcome.status == 0 && summary.outcome.verdict == Verdict::unavailable) self->detector_.suspect();
      return then(summary.outcome);
    }
    // 202 is not success: only the task tells.
    self->conversation_->await(summary.body.view(), [self, then](const Answer& task) {
      if (task.ok()) self->server_->settled.insert(self->collection_);
      then(outcome_of_task(task));
    });
  });
}

void Write::question(const KnownDocument& known, Step then) {
  ask(fmt::format("{}/documents/{}?{}", path_, known.key, stamp_fields), [this, known, then](const Answer& found) {
    if (found.ok() || found.is_error("document_not_found") || found.is_error("index_not_found")) {
      detector_.saw_known(collection_, known, server_->format.stamp_of(found.body.view()));
    }
    (this->*then)();
  });
}

}  // namespace outboxd::meilisearch
