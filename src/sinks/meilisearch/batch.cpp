#include "sinks/meilisearch/batch.hpp"

#include "sinks/meilisearch/errors.hpp"

namespace outboxd::meilisearch {
namespace {

void append_element(std::string& array, JsonWriter& element) {
  if (!array.empty()) array.pop_back();
  array.push_back(array.empty() ? '[' : ',');
  array.append(element.take()).push_back(']');
}

}  // namespace

Batch::Batch(std::shared_ptr<Server> server, const std::vector<Delivery>& deliveries, const Strays& strays,
             Sink::Done done)
    : server_(std::move(server)),
      conversation_(std::make_shared<Conversation>(server_)),
      outcomes_(deliveries.size()),
      done_(std::move(done)) {
  for (std::size_t place = 0; place < deliveries.size(); ++place) {
    const Document& document = deliveries[place].document.value();
    if (auto refusal = document.data ? refusal_of(document.data->view()) : std::nullopt) {
      outcomes_[place] = {.verdict = Verdict::rejected, .error = std::move(*refusal)};
      continue;
    }
    Part& part = parts_[document.key.collection];
    Changes& changes = part.changes;
    const auto remove = [&](const std::string& key) {
      append_element(changes.removals, JsonWriter().value(key));
      changes.keys.insert(key);
    };
    const std::string key = server_->format.key_of(document.key.id);
    if (document.data) {
      JsonWriter out;
      server_->format.write(out, document, changes.fields);
      append_element(changes.additions, out);
      changes.keys.insert(key);
      changes.known = KnownDocument{key, document.seq};
      changes.has_vectors = changes.has_vectors || document.data->view().find("_vectors");
      changes.has_place =
          changes.has_place || document.data->view().find("_geo") || document.data->view().find("_geojson");
      ++changes.added_count;
      part.added.push_back(place);
    } else {
      remove(key);
      part.removed.push_back(place);
    }
    for (auto [stray, end] = strays.equal_range(document.key.subject()); stray != end; ++stray) remove(stray->second);
  }
}

Sink::Cancel Batch::start() {
  EventLoop& loop = server_->client.loop();
  loop.post([self = shared_from_this()] { self->write_next(); });
  return [&loop, conversation = conversation_] { loop.post([conversation] { conversation->cancel(); }); };
}

void Batch::write_next() {
  if (parts_.empty()) return done_(std::move(outcomes_));
  auto& [collection, part] = *parts_.begin();
  part.changes.collection = collection;
  const auto written = [self = shared_from_this()](const WriteResult& result) { self->on_written(result); };
  std::make_shared<Write>(server_, conversation_, std::move(part.changes), written)->start();
}

void Batch::on_written(const WriteResult& result) {
  const Part& part = parts_.begin()->second;
  for (const std::size_t place : part.added) outcomes_[place] = result.additions;
  for (const std::size_t place : part.removed) outcomes_[place] = result.removals;
  parts_.erase(parts_.begin());

  // An outage always shows in the removals, which come last. The other collections would only meet it again.
  if (is_outage(result.removals)) {
    for (const auto& [collection, untried] : std::exchange(parts_, {})) {
      for (const std::size_t place : untried.added) outcomes_[place] = result.removals;
      for (const std::size_t place : untried.removed) outcomes_[place] = result.removals;
    }
  }
  write_next();
}

}  // namespace outboxd::meilisearch
