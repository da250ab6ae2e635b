#pragma once

#include "delivery/actions/trace.hpp"
#include "store/tables/dead_letters.hpp"

namespace outboxd {

/// Tells what has become of the later versions of a dead letter's record, at the letter's destination. Callable from
/// any thread, but not within a transaction.
class LaterVersions {
 public:
  LaterVersions(Store& store, DeliveryView view, ProgressSaver& saver)
      : store_(store), view_(view), tracer_(store, view, saver) {}

  bool has_one_arrived(const StoredDeadLetter& letter);
  /// For a destination that replaces records.
  bool is_one_owed(const StoredDeadLetter& letter) const;

 private:
  Store& store_;
  DeliveryView view_;
  Tracer tracer_;
};

}  // namespace outboxd
