#include "sinks/meilisearch/tuning.hpp"

#include <algorithm>

#include "base/crypto.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "model/secrets.hpp"
#include "sinks/meilisearch/errors.hpp"
#include "sinks/meilisearch/settings_patch.hpp"

namespace outboxd::meilisearch {
namespace {

constexpr std::string_view searchable = "searchableAttributes";

std::string digest_of(const JsonText& settings) { return hex_encode(sha256({settings.text()}).substr(0, 8)); }

void note_settings(Server& server, const std::string& collection) {
  server.detector.update(collection, [&](IndexFacts& facts) {
    facts.settings_digest = digest_of(server.settings.index_settings);
    facts.settings_reset = reset_of(server.settings.index_settings.view());
  });
}

/// Null unless it holds for the index that is there now.
const Coverage* coverage_of(const Server& server, const std::string& collection) {
  const auto found = server.coverage.find(collection);
  if (found == server.coverage.end()) return nullptr;
  return found->second.created_at == server.detector.facts(collection).created_at ? &found->second : nullptr;
}

}  // namespace

bool needs_settings(const Server& server, const std::string& collection) {
  const JsonText& settings = server.settings.index_settings;
  const IndexFacts facts = server.detector.facts(collection);
  return facts.settings_digest != digest_of(settings) &&
         patch_of(settings.view(), facts.settings_reset.view()).text() != "{}";
}

bool are_covered(const Server& server, const std::string& collection, const std::set<std::string>& fields) {
  const Coverage* coverage = coverage_of(server, collection);
  return coverage != nullptr && (!coverage->fields || std::ranges::includes(*coverage->fields, fields));
}

Tuning::Tuning(std::shared_ptr<Server> server, std::shared_ptr<Conversation> conversation, std::string collection,
               Done done)
    : server_(std::move(server)),
      conversation_(std::move(conversation)),
      collection_(std::move(collection)),
      done_(std::move(done)) {}

std::shared_ptr<Tuning> Tuning::make(std::shared_ptr<Server> server, std::shared_ptr<Conversation> conversation,
                                     const std::string& collection, Done done) {
  std::weak_ptr<Tuning>& last = server->tunings[collection];
  std::shared_ptr<Tuning> tuning(new Tuning(std::move(server), std::move(conversation), collection, std::move(done)));
  last = tuning;
  return tuning;
}

void Tuning::apply_settings() {
  const JsonText reset = server_->detector.facts(collection_).settings_reset;
  patch(patch_of(server_->settings.index_settings.view(), reset.view()), [this] {
    note_settings(*server_, collection_);
    server_->coverage.erase(collection_);
    done_({.verdict = Verdict::delivered});
  });
}

void Tuning::list_fields() {
  const Coverage* coverage = coverage_of(*server_, collection_);
  if (coverage != nullptr && coverage->is_given_up) return done_({.verdict = Verdict::delivered});
  if (!server_->settings.index_settings.view()[searchable].is(JsonType::null)) return conclude();
  ask("/settings/searchable-attributes", [this](const Answer& attributes) { on_list(attributes); });
}

void Tuning::on_list(const Answer& attributes) {
  if (!attributes.ok()) return on_unread(attributes);
  std::vector<std::string> names;
  for (const JsonView name : attributes.body.view().elements()) names.push_back(name.string());
  found_ = std::move(names);
  list_ = SearchableList::read(found_);
  if (!list_) return conclude();
  list_->is_empty() ? read_order() : read_fields();
}

// By default fields rank in the order in which Meilisearch met them. A document shows that, and the statistics do not.
void Tuning::read_order() {
  ask("/documents?limit=1", [this](const Answer& page) {
    for (const JsonView document : page["results"].elements()) list_->add_keys_of(document);
    page.ok() || page.is_too_long ? read_fields() : on_unread(page);
  });
}

void Tuning::read_fields() {
  ask("/stats", [this](const Answer& stats) {
    if (!stats.ok() && !stats.is_too_long) return on_unread(stats);
    stats.is_too_long ? list_->give_up() : list_->add_keys_of(stats["fieldDistribution"]);
    list_->attributes() == found_ ? conclude() : change_list();
  });
}

void Tuning::change_list() {
  if (has_waited_) return patch(json_object(searchable, list_->attributes()), [this] { conclude(); });
  // A user's list, or another box's, may still be among the waiting tasks.
  has_waited_ = true;
  conversation_->await_earlier("types=settingsUpdate&indexUids=" + server_->settings.uid_of(collection_),
                               [self = shared_from_this()](const Answer& answer) {
                                 answer.ok() ? self->list_fields() : self->fail(answer.outcome);
                               });
}

void Tuning::conclude() {
  const bool is_kept = list_ && !list_->is_given_up();
  const IndexFacts facts = server_->detector.facts(collection_);
  if (facts.has_our_list != is_kept) {
    server_->detector.update(collection_, [&](IndexFacts& changed) { changed.has_our_list = is_kept; });
  }
  server_->coverage[collection_] = {.created_at = facts.created_at,
                                    .fields = is_kept ? std::optional(list_->fields()) : std::nullopt,
                                    .is_given_up = list_ && list_->is_given_up()};
  done_({.verdict = Verdict::delivered});
}

// A key that may not look can't tell whose list it is, and leaves it alone. But one of ours must not go stale.
void Tuning::on_unread(const Answer& answer) {
  if (!answer.is_error("invalid_api_key") || server_->detector.facts(collection_).has_our_list) {
    return fail(answer.outcome);
  }
  if (!server_->coverage.contains(collection_)) {
    log::warn("{}: the index {} may search the box's own fields, until api_key has settings.get and stats.get",
              server_->destination, server_->settings.uid_of(collection_));
  }
  list_.reset();
  conclude();
}

void Tuning::ask(const std::string& subpath, std::function<void(const Answer&)> then) {
  conversation_->ask({.path = server_->settings.path_of(collection_) + subpath},
                     [self = shared_from_this(), then = std::move(then)](const Answer& answer) { then(answer); });
}

void Tuning::patch(const JsonText& settings, std::function<void()> then) {
  server_->settled.erase(collection_);
  const auto on_finished = [self = shared_from_this(), then = std::move(then)](const Answer& task_or_fault) {
    const Outcome outcome = outcome_of_task(task_or_fault);
    outcome.verdict == Verdict::delivered ? then() : self->fail(outcome);
  };
  conversation_->ask({"PATCH", server_->settings.path_of(collection_) + "/settings", settings.text()},
                     [this, on_finished](const Answer& summary) {
                       summary.ok() ? conversation_->await(summary.body.view(), on_finished) : on_finished(summary);
                     });
}

void Tuning::fail(Outcome outcome) {
  if (!is_outage(outcome)) outcome.verdict = Verdict::unreachable;
  outcome.error.insert(0, "Applying settings: ");
  done_(outcome);
}

void TuningRound::start(std::vector<std::string> collections) {
  server_->client.loop().post([self = shared_from_this(), collections = std::move(collections)] {
    if (!self->left_.empty()) return;
    self->left_ = collections;
    self->tune_next();
  });
}

void TuningRound::cancel() {
  server_->client.loop().post([conversation = conversation_] { conversation->cancel(); });
}

void TuningRound::tune_next() {
  // A write is seeing to these.
  while (!left_.empty() && !server_->tunings[left_.back()].expired()) left_.pop_back();
  if (left_.empty()) return;
  const auto list_fields = [self = shared_from_this()](const Outcome& so_far) {
    if (so_far.verdict != Verdict::delivered) return self->on_tuned(so_far);
    Tuning::make(self->server_, self->conversation_, self->left_.back(), [self](const Outcome& outcome) {
      self->on_tuned(outcome);
    })->list_fields();
  };
  if (!needs_settings(*server_, left_.back())) return list_fields({.verdict = Verdict::delivered});
  Tuning::make(server_, conversation_, left_.back(), list_fields)->apply_settings();
}

void TuningRound::on_tuned(const Outcome& outcome) {
  // The status tells of deliveries, and shows the fault once the next of them meets it.
  if (outcome.verdict == Verdict::delivered) {
    failing_.erase(left_.back());
  } else if (failing_.insert(left_.back()).second) {
    std::string error = outcome.error;
    for (const std::string& secret : secrets_) replace_all(error, secret, secret_mask);
    log::warn("{}: the index {}: {}", server_->destination, server_->settings.uid_of(left_.back()), error);
  }
  left_.pop_back();
  tune_next();
}

}  // namespace outboxd::meilisearch
