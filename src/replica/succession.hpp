#pragma once

#include "sqlite/database.hpp"

namespace outboxd {

/// For a backup that takes the place of `replaced`. If both are of one lineage, the box stays the same box to its
/// replica: it goes on in the branch that it was writing, with a snapshot, and prunes what came before as ever. Where
/// `replaced` cannot tell which branch that was, nothing is changed, and the box will copy aside.
void succeed_replaced_box(Database& restored, Database& replaced);

}  // namespace outboxd
