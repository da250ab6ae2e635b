#pragma once

#include <map>
#include <memory>

#include "delivery/queue/queue.hpp"
#include "delivery/relay.hpp"
#include "store/store.hpp"

namespace outboxd {

/// A queue that fits the database, with what the lanes need to take it up.
struct OpenedQueue {
  std::shared_ptr<Queue> queue;
  ProgressSave saved;
  /// As SQLite counts them.
  std::map<DestinationId, std::int64_t> dead_letters;
  /// What the queue knows and SQLite has yet to be told.
  std::vector<Change> journal;
  /// An earlier queue was lost, so destinations may have been sent what the database no longer knows of.
  bool rebuilt_after_loss = false;
};

/// Opens the queue, and rebuilds it if it is missing, damaged or not this database's. That may take many seconds, so it
/// is done outside the dispatcher's lock. One thread at a time.
class QueueOpener {
 public:
  /// `env` is the queue's file system; null for the system's.
  QueueOpener(Store& store, rocksdb::Env* env) : store_(store), env_(env) {}

  /// With `damaged`, the queue on disk is not even tried. `in_haste` leaves a long rebuild to the next call, and then
  /// gives no queue. Throws a `Problem`.
  OpenedQueue open(const Intakes& intakes, bool damaged, bool in_haste);

 private:
  /// Null if the queue on disk will not do.
  std::shared_ptr<Queue> adopt(const ProgressSave& saved);
  std::shared_ptr<Queue> rebuild(const Intakes& intakes, const ProgressSave& saved);
  void list_lost_entries();
  bool had_queue(const ProgressSave& saved) const;

  Store& store_;
  rocksdb::Env* env_;
  /// Stays set until a rebuild has come to its end.
  bool must_rebuild_ = false;
  bool ever_opened_ = false;
  /// The first and last of those that the queue on disk knows and the database lacks, until they are listed.
  std::optional<std::pair<Seq, Seq>> lost_entries_;
};

}  // namespace outboxd
