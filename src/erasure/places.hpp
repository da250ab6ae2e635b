// The places of the box's own that an erasure reaches. What each takes outlives it.
#pragma once

#include <memory>

#include "model/erasable.hpp"

namespace outboxd {

class Dispatcher;
class ProgressSaver;
class Store;

/// The deliveries that are owed, and what destinations replied.
std::unique_ptr<Erasable> erasable_queue(Store& store, Dispatcher& dispatcher, ProgressSaver& saver);
/// A mirror is told by the notice, unless it no longer takes the collection. It may hold the record all the same.
std::unique_ptr<Erasable> erasable_mirrors(Store& store, Dispatcher& dispatcher);
/// The replies that are kept for them hold the `value` of each increment.
std::unique_ptr<Erasable> erasable_idempotency_keys(Store& store);
/// An index that was dropped keeps its entries for a while, and a record that was damaged leaves its own for good.
std::unique_ptr<Erasable> erasable_indexes(Store& store);
/// The events and their dead letters, which nobody but a mirror may be owed any more. Its wipe is that of the whole
/// database file, so it follows the other places in there.
std::unique_ptr<Erasable> erasable_outbox(Store& store, ProgressSaver& saver);

}  // namespace outboxd
