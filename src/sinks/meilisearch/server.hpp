#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>

#include "sinks/meilisearch/client.hpp"
#include "sinks/meilisearch/loss_detector.hpp"

namespace outboxd::meilisearch {

class Tuning;

/// The fields that need no further look at one index's searchable attributes.
struct Coverage {
  /// Of the index that this holds for.
  std::string created_at;
  /// Nothing where the list is not ours to keep, so that no field needs a look.
  std::optional<std::set<std::string>> fields;
  /// The index has too many fields to name, and merely asking for them is dear.
  bool is_given_up = false;
};

/// One destination's view of its server. The sink shares it with its writes, which may outlive it by a moment.
struct Server {
  /// For logs.
  std::string destination;
  Settings settings;
  Client client;
  DocumentFormat format;
  LossDetector detector;

  // Used only on the event loop, and by collection.
  /// No task of ours can be unfinished in these.
  std::set<std::string> settled;
  std::map<std::string, Coverage> coverage;
  /// The last that was begun. It lives until it has ended or been cancelled.
  std::map<std::string, std::weak_ptr<Tuning>> tunings;
};

/// Our own among a page of documents.
inline std::vector<Stamp> stamps_in(JsonView page, const DocumentFormat& format) {
  std::vector<Stamp> stamps;
  for (const JsonView document : page["results"].elements()) {
    if (auto stamp = format.stamp_of(document)) stamps.push_back(std::move(*stamp));
  }
  return stamps;
}

}  // namespace outboxd::meilisearch
