#pragma once

#include <optional>
#include <vector>

#include "model/query/sort_key.hpp"
#include "model/query/written_time.hpp"

namespace outboxd {

/// Where a column of that direction has the keys of all dates and times that reach into `from` to `until`, both
/// included. An empty end is open. The spans hold few other keys, and may overlap.
std::vector<KeySpan> spans_of_times(std::optional<WallTime> from, std::optional<WallTime> until, const Zone& zone,
                                    bool descending);

}  // namespace outboxd
