#pragma once

#include <set>

#include "sinks/meilisearch/client.hpp"
#include "sinks/meilisearch/loss_detector.hpp"

namespace outboxd::meilisearch {

/// One destination's view of its server. The sink shares it with its writes, which may outlive it by a moment.
struct Server {
  Settings settings;
  Client client;
  DocumentFormat format;
  LossDetector detector;
  /// Collections in whose index no task of ours can be unfinished. Used only on the event loop.
  std::set<std::string> settled;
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
