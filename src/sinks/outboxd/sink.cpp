#include "sinks/outboxd/sink.hpp"

#include <algorithm>
#include <future>

#include "model/destination.hpp"
#include "model/suspect_note.hpp"
#include "sinks/link_fields.hpp"

namespace outboxd::up {
namespace {

/// With ids and one more record, a batch stays within `body_bytes_max`.
constexpr std::size_t batch_bytes = 512 * kib;
constexpr const char* batch_path = "/v1/mirror/batch";
constexpr const char* versions_path = "/v1/mirror/versions";

/// Set for each collection that the destination has ever sent, since another may use the same token for the rest.
std::string sent_note(const std::string& collection) { return "sent/" + collection; }

Problem unreadable(const std::string& why) { return {code::mirror_unavailable, why}; }

Problem senseless() { return unreadable("The other box's answer makes no sense to this release"); }

std::vector<Outcome> outcomes_of(Answer answer, std::size_t count) {
  if (answer.is_refusal(code::batch_overtaken)) answer.outcome = {.verdict = Verdict::deferred, .retry_after = 0ms};
  std::vector<Outcome> outcomes(count, answer.outcome);
  if (!answer.is_ok()) return outcomes;
  for (const JsonView refusal : answer.body.view()["refused"].elements()) {
    const auto at = static_cast<std::size_t>(refusal["at"].integer().value_or(-1));
    if (at >= count) continue;
    outcomes[at] = {.verdict = Verdict::rejected,
                    .error = "The other box refused the record: " + refusal["detail"].string(),
                    .status = static_cast<int>(refusal["status"].integer().value_or(0))};
  }
  return outcomes;
}

}  // namespace

BatchOrder OpenBatches::open(std::int64_t number) {
  const Lock lock(mutex_);
  open_.insert(number);
  return {number, std::max(*open_.begin(), given_up_through_ + 1)};
}

void OpenBatches::close(std::int64_t number, bool may_still_arrive) {
  const Lock lock(mutex_);
  if (open_.erase(number) > 0 && may_still_arrive) given_up_through_ = std::max(given_up_through_, number);
}

UpSink::UpSink(const SinkContext& context, Carry carry, std::shared_ptr<Self> self)
    : self_(std::move(self)),
      notes_(context.notes),
      filter_(context.destination.filter),
      batch_wait_(Fields(context.settings().view()).duration("batch_wait", 0ms).value_or(0ms)),
      uplink_({link_of(context), Fields(context.settings().view()).string("token")}, std::move(carry), self_, notes_) {}

SinkShape UpSink::shape() const {
  // Two, so that one box reads the next while the other stores the last.
  return {.batch_size = batch_records_max, .batch_bytes = batch_bytes, .batch_wait = batch_wait_, .requests_max = 2};
}

Sink::Cancel UpSink::send(std::vector<Delivery> batch, Done done) {
  Paths paths;
  try {
    for (const Delivery& delivery : batch) {
      const std::string& collection = delivery.document.value().key.collection;
      if (!paths.contains(collection)) paths[collection] = self_->path_of(collection);
    }
  } catch (const Problem& problem) {
    const Outcome wait{.verdict = Verdict::deferred, .error = problem.what(), .retry_after = 1s};
    done(std::vector(batch.size(), wait));
    return [] {};
  }
  for (const auto& [collection, path] : paths) {
    if (!notes_->get(sent_note(collection))) notes_->set(sent_note(collection), "yes");
  }

  const BatchOrder order = batches_->open(self_->take_batch_number());
  const auto members = [&](JsonWriter& out) {
    out.field("number", order.number).field("floor", order.floor);
    out.field("overrules", batch.front().document.value().overrules).key("paths").begin_object();
    for (const auto& [collection, path] : paths) out.field(collection, path);
    out.end_object().key("records").begin_array();
    for (const Delivery& delivery : batch) write_document(out, delivery.document.value());
    out.end_array();
  };
  auto hear = [batches = batches_, order, count = batch.size(), done = std::move(done)](Answer answer) {
    batches->close(order.number, !answer.is_ok());
    done(outcomes_of(std::move(answer), count));
  };
  return [batches = batches_, order, cancel = uplink_.ask(batch_path, members, std::move(hear))] {
    batches->close(order.number, true);
    cancel();
  };
}

// An empty batch, which shows whether the token may mirror each collection that is named outright.
Sink::Cancel UpSink::test(std::shared_ptr<const Event> /*event*/, Done done) {
  const auto members = [filter = filter_.to_json()](JsonWriter& out) {
    out.key("paths").begin_object();
    std::set<std::string> names;
    for (const JsonView pattern : filter.view()["collections"].elements()) {
      const std::string name = pattern.string();
      if (is_name(name) && names.insert(name).second) out.key(name).begin_array().end_array();
    }
    out.end_object();
  };
  return uplink_.ask(batch_path, members,
                     [done = std::move(done)](Answer answer) { done({std::move(answer.outcome)}); });
}

JsonText UpSink::read(std::string_view path, const Uplink::Members& members) const {
  const auto promise = std::make_shared<std::promise<Answer>>();
  auto answered = promise->get_future();
  uplink_.ask(path, members, [promise](Answer answer) { promise->set_value(std::move(answer)); });
  Answer answer = answered.get();
  if (!answer.is_ok()) throw unreadable(answer.outcome.error);
  return std::move(answer.body);
}

bool UpSink::minds(const std::string& collection) const {
  return filter_.takes_collection(collection) || notes_->get(sent_note(collection));
}

std::vector<std::string> UpSink::own_collections() const {
  const JsonText answer = read(versions_path, [](JsonWriter& /*out*/) {});
  std::vector<std::string> collections;
  for (const JsonView each : answer.view()["collections"].elements()) {
    std::string name = each.string();
    if (!is_name(name)) throw senseless();
    if (minds(name)) collections.push_back(std::move(name));
  }
  return collections;
}

void UpSink::list_versions(const Visit& visit) {
  for (const std::string& collection : own_collections()) {
    RecordKey key{collection, ""};
    for (bool has_more = true; has_more;) {
      const JsonText page =
          read(versions_path, [&](JsonWriter& out) { out.field("collection", collection).field("after", key.id); });
      const auto versions = page.view()["versions"].members();
      for (const auto& [id, version] : versions) {
        if (id.string() <= key.id || !version.integer()) throw senseless();
        key.id = id.string();
        if (!visit(key, Seq{version.integer().value_or(0)})) return;
      }
      has_more = !versions.empty() && page.view()["has_more"].is_true();
    }
  }
}

void UpSink::list_removed(const std::function<bool(RecordKey)>& visit) {
  for (std::int64_t after = 0;;) {
    const JsonText page = read(versions_path, [&](JsonWriter& out) { out.field("removed_after", after); });
    for (const JsonView subject : page.view()["removed"].elements()) {
      RecordKey key = RecordKey::of_subject(subject.string());
      if (minds(key.collection) && !visit(std::move(key))) return;
    }
    if (!page.view()["has_more"].is_true()) return;
    const std::int64_t through = page.view()["through"].integer().value_or(0);
    if (through <= after) throw senseless();
    after = through;
  }
}

std::vector<Document> UpSink::fetch(const std::vector<RecordKey>& keys) {
  std::vector<Document> documents;
  for (std::size_t done = 0; done < keys.size();) {
    const JsonText page = read("/v1/mirror/records", [&](JsonWriter& out) {
      out.key("subjects").begin_array();
      for (std::size_t at = done; at < keys.size(); ++at) out.value(keys[at].subject());
      out.end_array();
    });
    const std::int64_t covered = page.view()["covered"].integer().value_or(0);
    if (covered <= 0) throw senseless();
    for (const JsonView row : page.view()["records"].elements()) documents.push_back(read_document(row));
    done += static_cast<std::size_t>(covered);
  }
  return documents;
}

bool UpSink::is_suspect() { return notes_->get(suspect_note).has_value(); }

void UpSink::clear_suspicion() {
  // The coming listing shows every loss so far, so none of them should raise a suspicion after it.
  own_collections();
  notes_->erase(suspect_note);
}

}  // namespace outboxd::up
