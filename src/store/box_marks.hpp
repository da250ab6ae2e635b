// Short texts by which a box is told from others, and from its own earlier self.
#pragma once

#include <string>

#include "store/store.hpp"

namespace outboxd {

/// The same for a box and whatever is restored from it.
std::string lineage_mark(const Store& store);
/// Also tells apart boxes that were made from one image, and then named.
std::string box_mark(const Store& store);
/// Differs once records may have changed without an event: after a restore, a repair, or a loss of history.
std::string epoch_of(Database& database);

}  // namespace outboxd
