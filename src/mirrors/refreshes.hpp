#pragma once

#include <atomic>
#include <functional>
#include <vector>

#include "model/destination.hpp"
#include "store/store.hpp"

namespace outboxd {

class MirrorFeed;

/// Gathers the records that a mirror is to be sent as they are, and owes it many at a time.
class Refreshes {
 public:
  /// `feed` takes them in place of the outbox for as long as it works. It may be null.
  Refreshes(Store& store, const Destination& mirror, const std::atomic<bool>& stopping, MirrorFeed* feed = nullptr)
      : store_(store), mirror_(mirror), stopping_(stopping), feed_(feed) {}

  void add(RecordKey key) { keys_.push_back(std::move(key)); }
  /// Throws a `Problem` once `stopping` is true.
  void commit_if_many();
  void commit();

 private:
  bool feed_all();

  Store& store_;
  const Destination& mirror_;
  const std::atomic<bool>& stopping_;
  MirrorFeed* feed_;
  std::vector<RecordKey> keys_;
};

/// Visits the event of each retained change of a record past `position`. `visit` must not wait; `after_page` may.
void visit_changes_since(
    Store& store, Seq position, const std::function<void(const Event&)>& visit,
    const std::function<void()>& after_page = [] {});

}  // namespace outboxd
