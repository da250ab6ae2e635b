#include "replica/other_branches.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace outboxd {
namespace {

/// Moves the branches that `own` carries on out of `ended`.
std::vector<Branch> take_forebears(const Branch& own, std::vector<Branch>& ended, ObjectStore& objects) {
  std::vector<Branch> line;
  for (Branch successor = own; !successor.parent.empty();) {
    const auto parent = std::ranges::find_if(ended, [&](const Branch& branch) {
      return branch.random == successor.parent && !has_object_from(objects, branch, successor.start);
    });
    if (parent == ended.end()) break;
    successor = *line.insert(line.begin(), *parent);
    ended.erase(parent);
  }
  return line;
}

}  // namespace

OtherBranches OtherBranches::of(const Branch& own, ObjectStore& objects) {
  OtherBranches found;
  for (const Branch& branch : list_branches(objects)) {
    if (branch == own) {
      found.has_own = true;
    } else if (branch.lineage != own.lineage) {
      found.strangers.push_back(branch);
    } else {
      const bool has_ended = !own.is_aside && !has_object_from(objects, branch, own.start);
      (has_ended ? found.passed_over : found.rivals).push_back(branch);
    }
  }
  found.ancestors = take_forebears(own, found.passed_over, objects);
  return found;
}

bool OtherBranches::has_moved_on(const Branch& own) const {
  if (has_own || own.is_aside || bars_entry()) return false;
  return std::ranges::any_of(
      rivals, [&](const Branch& rival) { return ancestors.empty() || (!rival.is_aside && rival.start >= own.start); });
}

std::optional<std::string> OtherBranches::conflict(const Branch& own) const {
  if (bars_entry()) {
    return fmt::format(
        "The replica holds other data than this box's, in {}, so nothing is copied to it. Restore this box from the "
        "replica, or give it another url",
        strangers.front().text());
  }
  if (strangers.empty() && rivals.empty()) {
    if (passed_over.empty()) return std::nullopt;
    return fmt::format(
        "The replica has changes that this box was restored without, in {}. Restore that branch elsewhere to look at "
        "them, and then remove its folder",
        passed_over.front().text());
  }
  const std::string other = (rivals.empty() ? strangers : rivals).front().text();
  const std::string what =
      own.is_aside ? fmt::format("The replica has changes that this box lacks, in {}, so this box copies aside, to {}",
                                 other, own.text())
                   : fmt::format("Another box has written to the replica, in {}", other);
  return fmt::format("{}. Give each box a url of its own, and remove the folder of the one that leaves", what);
}

}  // namespace outboxd
