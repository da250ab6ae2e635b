// How a box stands to the other branches in its replica.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "replica/chain.hpp"

namespace outboxd {

struct OtherBranches {
  bool has_own = false;
  /// They hold other data.
  std::vector<Branch> strangers;
  /// They hold the same data's past, and may hold changes that this box lacks.
  std::vector<Branch> rivals;
  /// The branch that this box was restored from, and those that it had taken over in turn. Oldest first.
  std::vector<Branch> ancestors;
  /// They had ended by then too, but hold changes that the restore left out.
  std::vector<Branch> passed_over;

  static OtherBranches of(const Branch& own, ObjectStore& objects);

  /// A box that has stored nothing yet keeps out of a replica that is another's.
  bool bars_entry() const { return !has_own && !strangers.empty(); }
  /// A box that has stored nothing yet goes aside if the replica has moved on without it.
  bool has_moved_on(const Branch& own) const;
  /// What the alert says, if anything is amiss.
  std::optional<std::string> conflict(const Branch& own) const;
};

}  // namespace outboxd
