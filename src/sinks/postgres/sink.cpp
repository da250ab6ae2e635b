#include "sinks/postgres/sink.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/problem.hpp"
#include "base/units.hpp"
#include "model/destination.hpp"

namespace outboxd::postgres {
namespace {

constexpr std::size_t batch_documents = 2000;
constexpr std::int64_t page_rows = 5000;
/// The regular check must not hold up a box that is stopping.
constexpr Duration check_patience = 2s;

bool fits(const std::string& prefix, const std::string& collection) {
  return prefix.size() + collection.size() <= name_bytes_max;
}

/// For a record whose collection can have no table.
Outcome without_table(const Document& document) {
  if (!document.data) return {.verdict = Verdict::delivered};
  return {
      .verdict = Verdict::rejected,
      .error = fmt::format("With table_prefix, the collection's name is over PostgreSQL's {} bytes", name_bytes_max),
      .is_own_error = true};
}

Client::Work check_of_known_tables(const LossDetector& detector) {
  return [detector](RemoteDatabase& database) {
    const auto known = detector.collections();
    database.check({known.begin(), known.end()});
  };
}

}  // namespace

PostgresSink::PostgresSink(const SinkContext& context, const EgressPolicy& policy, BackgroundCloser& closer)
    : settings_(Settings::read(context.settings().view())),
      filter_(context.destination.filter),
      detector_(context.notes, settings_.table_prefix),
      closer_(closer),
      client_(std::make_shared<Client>(settings_, context.source, detector_, policy, context.destination.timeout)) {}

PostgresSink::~PostgresSink() {
  if (cancel_check_) cancel_check_();
  closer_.close(std::move(client_));
}

SinkShape PostgresSink::shape() const {
  // Two, so that the next is ready when one ends.
  return {.batch_size = batch_documents, .requests_max = 2, .outlasts_timeout = true};
}

Sink::Cancel PostgresSink::send(std::vector<Delivery> batch, Done done) {
  const auto shared = std::make_shared<const std::vector<Delivery>>(std::move(batch));
  const auto has_table = [prefix = settings_.table_prefix](const Delivery& delivery) {
    return fits(prefix, delivery.document->key.collection);
  };
  return client_->start(
      [shared, has_table](RemoteDatabase& database) {
        std::vector<const Document*> documents;
        for (const Delivery& delivery : *shared) {
          if (has_table(delivery)) documents.push_back(&*delivery.document);
        }
        database.write(documents);
      },
      [shared, has_table, done = std::move(done)](const Outcome& outcome) {
        std::vector<Outcome> outcomes;
        outcomes.reserve(shared->size());
        for (const Delivery& delivery : *shared) {
          outcomes.push_back(has_table(delivery) ? outcome : without_table(*delivery.document));
        }
        done(std::move(outcomes));
      });
}

Sink::Cancel PostgresSink::test(std::shared_ptr<const Event> /*event*/, Done done) {
  return client_->start(&RemoteDatabase::rehearse,
                        [done = std::move(done)](Outcome outcome) { done({std::move(outcome)}); });
}

void PostgresSink::read(const Client::Work& work) {
  const auto ending = std::make_shared<std::promise<Outcome>>();
  auto ended = ending->get_future();
  client_->start(work, [ending](Outcome outcome) { ending->set_value(std::move(outcome)); });
  const Outcome outcome = ended.get();
  if (outcome.verdict == Verdict::delivered) return;
  throw Problem(code::mirror_unavailable, "PostgreSQL can't be read: " + outcome.error);
}

Client::Work PostgresSink::full_check() const {
  return [detector = detector_, filter = filter_](RemoteDatabase& database) {
    const auto known = detector.collections();
    std::set<std::string> collections(known.begin(), known.end());
    for (const std::string& collection : database.list_collections()) {
      // Any other table may be another destination's.
      if (filter.takes_collection(collection)) collections.insert(collection);
    }
    database.check(collections);
  };
}

void PostgresSink::list_versions(const Visit& visit) {
  read(full_check());
  for (const std::string& collection : detector_.collections()) {
    RecordKey key{collection, ""};
    std::vector<std::pair<std::string, Seq>> page;
    do {
      read([&](RemoteDatabase& database) { page = database.list(collection, key.id, page_rows); });
      for (const auto& [id, version] : page) {
        key.id = id;
        if (!visit(key, version)) return;
      }
    } while (std::ssize(page) == page_rows);
  }
}

std::vector<Document> PostgresSink::fetch(const std::vector<RecordKey>& keys) {
  std::map<std::string, std::vector<std::string>> ids;
  for (const RecordKey& key : keys) {
    if (fits(settings_.table_prefix, key.collection)) ids[key.collection].push_back(key.id);
  }
  std::vector<Document> documents;
  read([&](RemoteDatabase& database) {
    for (const auto& [collection, its_ids] : ids) {
      std::ranges::move(database.fetch(collection, its_ids), std::back_inserter(documents));
    }
  });
  return documents;
}

bool PostgresSink::is_suspect() {
  if (detector_.is_suspect()) return true;
  const Lock lock(mutex_);
  if (!check_.valid() || check_.wait_for(0s) == std::future_status::ready) {
    const bool has_met_all = check_.valid() && check_.get();
    const auto ending = std::make_shared<std::promise<bool>>();
    check_ = ending->get_future();
    cancel_check_ =
        client_->start(has_met_all ? check_of_known_tables(detector_) : full_check(),
                       [ending](const Outcome& outcome) { ending->set_value(outcome.verdict == Verdict::delivered); });
  }
  // What it finds after this, it tells through the notes.
  check_.wait_for(check_patience);
  return detector_.is_suspect();
}

void PostgresSink::clear_suspicion() {
  read([&, check = full_check()](RemoteDatabase& database) {
    // The coming listing shows every loss so far, so none of them should raise a suspicion after it.
    check(database);
    detector_.clear_suspicion();
  });
}

}  // namespace outboxd::postgres
