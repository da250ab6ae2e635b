#include "replica/neighbours.hpp"

#include <fmt/core.h>

namespace outboxd {

Neighbours Neighbours::of(const Branch& own, ObjectStore& objects) {
  Neighbours found;
  for (const Branch& branch : list_branches(objects)) {
    if (branch == own) {
      found.has_own = true;
    } else if (branch.lineage != own.lineage) {
      found.strangers.push_back(branch);
    } else {
      (own.is_aside || has_object_from(objects, branch, own.start) ? found.rivals : found.forebears).push_back(branch);
    }
  }
  return found;
}

std::optional<std::string> Neighbours::conflict(const Branch& own) const {
  if (bars_entry()) {
    return fmt::format(
        "The replica holds other data than this box's, in {}, so nothing is copied to it. Restore this box from the "
        "replica, or give it another url",
        strangers.front().text());
  }
  if (strangers.empty() && rivals.empty()) return std::nullopt;
  const std::string other = (rivals.empty() ? strangers : rivals).front().text();
  const std::string what =
      own.is_aside ? fmt::format("The replica has changes that this box lacks, in {}, so this box copies aside, to {}",
                                 other, own.text())
                   : fmt::format("Another box has written to the replica, in {}", other);
  return fmt::format("{}. Give each box a url of its own, and remove the folder of the one that leaves", what);
}

}  // namespace outboxd
