// What a change of its settings means for a mirror.
#pragma once

#include "delivery/lane/configured_sink.hpp"
#include "store/store.hpp"

namespace outboxd {

/// Throws `TooManyRecords` if the change would delete more than `at_most`, or without that than `after` allows.
void refuse_to_delete_more(Store& store, const Destination& before, const Destination& after,
                           std::optional<std::int64_t> at_most);

/// In the commit that stores `after`. `before` is null for a new destination.
void remember_change(Transaction& transaction, const ConfiguredSink* before, const Destination& after);

/// Whether the change leaves a mirror to be compared with all the records.
bool needs_reconcile(const ConfiguredSink& before, const Destination& after);

}  // namespace outboxd
