#include "support/postgres_twin.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>
#include <utility>

#include "json/difference.hpp"
#include "model/destination.hpp"
#include "sinks/postgres/sink.hpp"

namespace outboxd::test {
namespace {

const std::string source = "box";

Destination pointed_at(const char* url, Destination destination) {
  JsonWriter out;
  out.begin_object().field("url", std::string_view(url)).field("table_prefix", fmt::format("p{}_", getpid()));
  destination.fields = out.end_object().take_json();
  destination.timeout = 1min;
  return destination;
}

bool is_same(const Document& left, const Document& right) {
  return left.seq == right.seq && left.created_at == right.created_at && left.updated_at == right.updated_at &&
         is_same_value(left.data.value().view(), right.data.value().view());
}

class Twin final : public PostgresTwin {
 public:
  Twin(MirrorServers& servers, const SinkContext& context)
      : servers_(servers),
        settings_(postgres::Settings::read(context.settings().view())),
        sink_(context, {}, closer_) {}

  void write(std::vector<Delivery> batch) override {
    follow_rollback();
    std::vector<RecordKey> keys;
    keys.reserve(batch.size());
    for (const Delivery& delivery : batch) keys.push_back(delivery.document.value().key);
    const auto ending = std::make_shared<std::promise<Outcome>>();
    auto ended = ending->get_future();
    sink_.send(std::move(batch), [ending](const std::vector<Outcome>& outcomes) { ending->set_value(outcomes.at(0)); });
    if (const Outcome outcome = ended.get(); outcome.verdict != Verdict::delivered)
      servers_.on_difference(outcome.error);
    fetch(keys);
  }

  void list_versions(const Visit& visit) override {
    follow_rollback();
    sink_.list_versions(visit);
  }

  /// Gives the same from `rows`, since the books know a record by its text, and `jsonb` reorders keys.
  std::vector<Document> fetch(const std::vector<RecordKey>& keys) override {
    follow_rollback();
    std::map<std::string, Document> stored;
    for (const Document& document : sink_.fetch(keys)) stored.emplace(document.key.subject(), document);
    std::vector<Document> found;
    for (const RecordKey& key : keys) {
      const auto wanted = servers_.rows.find(key.subject());
      const auto held = stored.find(key.subject());
      const bool is_wanted = wanted != servers_.rows.end();
      if (is_wanted != (held != stored.end()) || (is_wanted && !is_same(wanted->second, held->second))) {
        servers_.on_difference("PostgreSQL is wrong about " + key.subject());
      }
      if (is_wanted) found.push_back(wanted->second);
    }
    return found;
  }

  bool is_suspect() override {
    follow_rollback();
    return sink_.is_suspect();
  }

  void clear_suspicion() override {
    follow_rollback();
    sink_.clear_suspicion();
  }

 private:
  /// Does to the tables what was done to `rows`, on a connection of which the sink knows nothing.
  void follow_rollback() {
    if (!std::exchange(servers_.is_suspect, false)) return;
    const std::atomic<bool> cancelled = false;
    broker::Watchdog watchdog(1min, cancelled);
    const broker::Server& server = settings_.access.servers.front();
    postgres::Connection connection(settings_, server, server.host, watchdog);
    postgres::LossDetector unheard(std::make_shared<Notes>(), settings_.table_prefix);
    Duration guesses_from{};
    postgres::RemoteDatabase database(connection, watchdog, unheard, guesses_from, settings_.table_prefix, source);
    for (const std::string& collection : database.list_collections()) {
      connection.run({{"TRUNCATE " + connection.quote_name(settings_.table_prefix + collection)}}, watchdog);
    }
    std::vector<const Document*> documents;
    documents.reserve(servers_.rows.size());
    for (const auto& [subject, row] : servers_.rows) documents.push_back(&row);
    database.write(documents);
  }

  MirrorServers& servers_;
  postgres::Settings settings_;
  BackgroundCloser closer_;
  postgres::PostgresSink sink_;
};

}  // namespace

std::unique_ptr<PostgresTwin> make_postgres_twin(MirrorServers& servers, const SinkContext& context) {
  const char* url = std::getenv("SIMULATE_POSTGRES");
  if (url == nullptr) return nullptr;
  const Destination destination = pointed_at(url, context.destination);
  return std::make_unique<Twin>(
      servers, SinkContext{destination, context.clock, context.random, context.notes, source, context.lineage});
}

}  // namespace outboxd::test
