#pragma once

#include <memory>

#include "delivery/lane/recent_entries.hpp"
#include "sqlite/read_pool.hpp"

namespace outboxd {

class DocumentReader;

/// Reads what batches send. It borrows a connection only if it needs one, and throws `overloaded` if none is free.
class Loader {
 public:
  Loader(const RecentEntries& recent, ReadPool& readers) : recent_(recent), readers_(readers) {}

  /// Throws a `QueueFailure` if the entry is not stored.
  std::shared_ptr<const Entry> entry(Seq seq);
  /// Empty if it is gone or damaged. Only its seq and its data are sure to be set.
  std::optional<Record> record(const std::string& subject);
  Database& database();

  /// For a mirror's lane, once it has read from this loader's snapshot.
  std::shared_ptr<DocumentReader> documents;

 private:
  const RecentEntries& recent_;
  ReadPool& readers_;
  ReadPool::Lease lease_;
};

}  // namespace outboxd
