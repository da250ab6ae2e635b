#pragma once

#include <deque>
#include <memory>

#include "domain/destination.hpp"
#include "queue/format.hpp"
#include "store/read_pool.hpp"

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

/// Loads what batches send. It borrows a connection only if it needs one, and throws `overloaded` if none is free.
class Loader {
 public:
  Loader(const RecentEntries& recent, ReadPool& readers) : recent_(recent), readers_(readers) {}

  /// For an index, the record as it is now, so that no retry can bring back old or deleted data.
  Delivery load(const Destination& destination, const Owed& owed);

 private:
  std::shared_ptr<const Entry> find(Seq seq);
  Database& database();

  const RecentEntries& recent_;
  ReadPool& readers_;
  ReadPool::Lease lease_;
};

std::size_t bytes_of(const Delivery& delivery);

}  // namespace outboxd
