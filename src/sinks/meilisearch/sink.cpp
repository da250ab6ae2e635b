#include "sinks/meilisearch/sink.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/crypto.hpp"
#include "model/destination.hpp"
#include "model/secrets.hpp"
#include "sinks/link_fields.hpp"
#include "sinks/meilisearch/listing.hpp"

namespace outboxd::meilisearch {
namespace {

constexpr std::size_t batch_documents = 1000;
constexpr std::size_t batch_bytes = 2 * mib;
constexpr std::size_t strays_max = 10'000;
/// The regular check must not keep other indexes waiting for theirs.
constexpr Duration check_timeout_max = 2s;

/// A digest, because the URL may hold credentials.
std::string address_of(const Settings& settings, const std::string& source) {
  return hex_encode(sha256({settings.url, " ", settings.index_prefix, " ", source}));
}

}  // namespace

MeilisearchSink::MeilisearchSink(const Settings& settings, const SinkContext& context, Network& network)
    : server_(new Server{.destination = context.destination.name,
                         .settings = settings,
                         .client = Client(settings, link_of(context), network),
                         .format = DocumentFormat(context.source, settings.index_prefix),
                         .detector = LossDetector(context.notes, address_of(settings, context.source))}),
      tuning_round_(std::make_shared<TuningRound>(
          server_, secret_values(context.destination.traits(), context.destination.fields.view()))),
      filter_(context.destination.filter) {}

MeilisearchSink::~MeilisearchSink() { tuning_round_->cancel(); }

SinkShape MeilisearchSink::shape() const {
  return {.batch_size = batch_documents, .batch_bytes = batch_bytes, .requests_max = 1, .outlasts_timeout = true};
}

Sink::Cancel MeilisearchSink::send(std::vector<Delivery> batch, Done done) {
  const Lock lock(strays_mutex_);
  return std::make_shared<Batch>(server_, batch, strays_, std::move(done))->start();
}

Sink::Cancel MeilisearchSink::test(std::shared_ptr<const Event> /*event*/, Done done) {
  // Not /health, which checks no key.
  return server_->client.start({.path = "/tasks?limit=0"},
                               [done = std::move(done)](const Answer& answer) { done({answer.blameless()}); });
}

void MeilisearchSink::list_versions(const Visit& visit) {
  {
    const Lock lock(strays_mutex_);
    strays_.clear();
  }
  LossDetector& detector = server_->detector;
  const auto written = detector.collections();
  for (const std::string& collection : list_collections(*server_)) {
    // Any other index may be another destination's.
    if (!filter_.takes_collection(collection) && std::ranges::find(written, collection) == written.end()) continue;
    const auto visit_page = [&](const std::vector<Stamp>& stamps) {
      detector.saw_documents(collection, stamps);
      return std::ranges::all_of(stamps, [&](const Stamp& stamp) {
        const RecordKey record{collection, stamp.id};
        if (stamp.key == server_->format.key_of(stamp.id)) return visit(record, stamp.seq);
        note_stray(record, stamp.key);
        return visit(record, Seq{});
      });
    };
    if (!list_stamps(*server_, collection, visit_page)) return;
  }
}

void MeilisearchSink::note_stray(const RecordKey& record, const std::string& key) {
  const Lock lock(strays_mutex_);
  if (strays_.size() < strays_max) strays_.emplace(record.subject(), key);
}

bool MeilisearchSink::is_suspect() {
  if (!server_->detector.is_suspect()) check_indexes(check_timeout_max);
  return server_->detector.is_suspect();
}

void MeilisearchSink::clear_suspicion() {
  // The coming listing shows every loss so far, so none of them should raise a suspicion after it.
  check_indexes(Duration::max());
  server_->detector.clear_suspicion();
}

void MeilisearchSink::check_indexes(Duration timeout_max) {
  LossDetector& detector = server_->detector;
  std::vector<std::string> ours;
  for (const std::string& collection : detector.collections()) {
    if (detector.facts(collection).created_at.empty() && detector.facts(collection).known_documents.empty()) continue;
    const std::string path = server_->settings.path_of(collection);
    const auto index = server_->client.fetch(path, timeout_max);
    detector.saw_index(collection, index ? std::optional(index->view()) : std::nullopt);
    if (index && index->view()["primaryKey"].string() == primary_key && filter_.takes_collection(collection)) {
      ours.push_back(collection);
    }

    const auto known_documents = detector.facts(collection).known_documents;
    if (known_documents.empty()) continue;
    const auto found = server_->client.fetch(
        fmt::format("{}/documents/{}?{}", path, known_documents.back().key, stamp_fields), timeout_max);
    detector.saw_known(collection, known_documents.back(),
                       found ? server_->format.stamp_of(found->view()) : std::nullopt);
  }
  tuning_round_->start(std::move(ours));
}

}  // namespace outboxd::meilisearch
