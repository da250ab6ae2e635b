#pragma once

#include "backup/restore.hpp"
#include "unit/simulation/world.hpp"

namespace outboxd::test {

/// What a restore reads.
struct Source {
  /// All but its folder, its time and its `prepare`.
  RestoreRequest request;
  /// What it holds. Called once it has been read.
  std::function<Books()> books;
};

/// Restores the stopped box, over its folder or elsewhere, and gives the world the source's books and all that the
/// restore had to know besides. Returns the refusal, if there is one.
std::optional<Problem> restore_box(World& world, Source source);

}  // namespace outboxd::test
