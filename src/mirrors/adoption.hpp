#pragma once

#include <vector>

#include "delivery/lane/configured_sink.hpp"
#include "store/store.hpp"

namespace outboxd {

/// Stores in the box what the mirror holds of these lost records, with their own times, as new versions of which only
/// mirrors hear. One that the box has written since, or that its collection's rules refuse, is left. Returns how many
/// it stored.
std::int64_t adopt(Store& store, const ConfiguredSink& mirror, const std::vector<RecordKey>& keys);

}  // namespace outboxd
