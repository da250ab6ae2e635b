#pragma once

#include <future>
#include <map>

#include "model/destination.hpp"
#include "model/mirror.hpp"
#include "sinks/search/kind.hpp"
#include "support/catch.hpp"
#include "support/fakes.hpp"

namespace outboxd::test {

using Ids = std::vector<std::string>;
using Versions = std::map<std::string, std::int64_t>;

inline Delivery change(const std::string& id, std::int64_t seq, const std::string& json = {}) {
  return {.document =
              Document{{"things", id}, Seq{seq}, json.empty() ? std::nullopt : std::optional(JsonText::parse(json))}};
}

/// Two destinations on one real file.
struct IndexRig {
  IndexRig() { start(); }

  void stop() {
    sinks.clear();
    kind.reset();
  }

  void start(const std::string& lineage = "ours", Duration timeout = 1min) {
    stop();
    kind = make_search_kind(path);
    for (const auto& own_notes : notes) {
      const Destination destination{.id = DestinationId{std::ssize(sinks) + 1}, .timeout = timeout};
      sinks.push_back(kind->make_sink({destination, clock, random, own_notes, "box", lineage}));
    }
  }

  Mirror& index(std::size_t which = 0) const { return *sinks.at(which)->mirror(); }

  Outcome send(std::vector<Delivery> batch, std::size_t which = 0) const {
    const auto promise = std::make_shared<std::promise<Outcome>>();
    sinks.at(which)->send(std::move(batch), [promise](auto outcomes) { promise->set_value(outcomes.at(0)); });
    return promise->get_future().get();
  }

  void put(const std::string& id, const std::string& json, std::size_t which = 0) {
    REQUIRE(send({change(id, ++seq, json)}, which).error.empty());
  }

  Ids find(const std::string& text, std::size_t which = 0) const {
    Ids ids;
    for (const SearchHit& hit : index(which).search({.text = text, .limit = 100})) ids.push_back(hit.key.id);
    return ids;
  }

  std::string snippet(const std::string& text, const std::string& id, const std::string& json) const {
    return index().snippet(text, {.id = id, .data = JsonText::parse(json)});
  }

  /// Follows the positions to the end, and calls `between` after each page.
  Ids page_through(const std::string& text, std::int64_t limit, const std::function<void()>& between) const {
    Ids ids;
    for (SearchQuery query{.text = text, .limit = limit};; between()) {
      const auto hits = index().search(query);
      for (const SearchHit& hit : hits) ids.push_back(hit.key.id);
      if (std::ssize(hits) < limit) return ids;
      query.after = hits.back().position;
    }
  }

  Versions versions(std::size_t which = 0) const {
    Versions found;
    index(which).list_versions(
        [&](const RecordKey& key, Seq version) { return found.emplace(key.id, number(version)).second; });
    return found;
  }

  TempFolder folder;
  std::string path = folder.path() + "/search.db";
  FakeClock time;
  BoxClock clock{time};
  SeededRandom random;
  std::vector<std::shared_ptr<Notes>> notes{std::make_shared<Notes>(), std::make_shared<Notes>()};
  std::shared_ptr<const Kind> kind;
  std::vector<std::shared_ptr<Sink>> sinks;
  std::int64_t seq = 0;
};

}  // namespace outboxd::test
