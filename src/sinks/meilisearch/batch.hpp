#pragma once

#include <map>

#include "sinks/meilisearch/write.hpp"

namespace outboxd::meilisearch {

/// Keys that are not the ones we would give, of documents that claim to be ours, by the subject that they claim.
using Strays = std::multimap<std::string, std::string>;

/// One send: a write for each collection in it, one after another, and an outcome for each delivery.
class Batch : public std::enable_shared_from_this<Batch> {
 public:
  Batch(std::shared_ptr<Server> server, const std::vector<Delivery>& deliveries, const Strays& strays, Sink::Done done);

  /// Callable from any thread.
  Sink::Cancel start();

 private:
  struct Part {
    Changes changes;
    /// Places in the batch.
    std::vector<std::size_t> added;
    std::vector<std::size_t> removed;
  };

  void write_next();
  void on_written(const WriteResult& result);

  std::shared_ptr<Server> server_;
  std::shared_ptr<Conversation> conversation_;
  /// Still to be written.
  std::map<std::string, Part> parts_;
  std::vector<Outcome> outcomes_;
  Sink::Done done_;
};

}  // namespace outboxd::meilisearch
