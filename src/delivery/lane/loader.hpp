#pragma once

#include <deque>
#include <memory>

#include "model/event.hpp"
#include "sqlite/read_pool.hpp"

namespace outboxd {

/// The entries that the relay read last. A lane that keeps up finds its events here and never reads SQLite.
class RecentEntries {
 public:
  void keep(std::shared_ptr<const Entry> entry);
  std::shared_ptr<const Entry> find(Seq seq) const;

 private:
  std::deque<std::shared_ptr<const Entry>> entries_;
  std::size_t bytes_ = 0;
};

/// Reads what batches send. It borrows a connection only if it needs one, and throws `overloaded` if none is free.
class Loader {
 public:
  Loader(const RecentEntries& recent, ReadPool& readers) : recent_(recent), readers_(readers) {}

  /// Throws a `QueueFailure` if the entry is not stored.
  std::shared_ptr<const Entry> entry(Seq seq);
  Database& database();

 private:
  const RecentEntries& recent_;
  ReadPool& readers_;
  ReadPool::Lease lease_;
};

}  // namespace outboxd
