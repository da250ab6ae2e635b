// What a replica holds, as far as the names of its objects tell.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "replica/dating.hpp"
#include "replica/names.hpp"
#include "replica/objects/object_store.hpp"

namespace outboxd {

/// Every branch that has an object. It costs a short listing for each.
std::vector<Branch> list_branches(ObjectStore& objects);

/// Visits the branch's objects in order, from that number on, until `visit` returns false.
void list_objects(ObjectStore& objects, const Branch& branch, std::int64_t from,
                  const std::function<bool(const ObjectName&, std::int64_t bytes)>& visit);

/// An object's content, verified. Throws an `ObjectFault`.
std::string fetch_content(ObjectStore& objects, const KeyRing& keys, const std::string& name);
/// As against being about the store, or the way to it.
bool is_about_the_object(const ObjectFault& fault);

bool has_object_from(ObjectStore& objects, const Branch& branch, std::int64_t number);

/// A branch's objects, each tied to the one that it follows. An upload whose answer was lost can leave two objects with
/// one number, of which later ones follow only one.
class Chain {
 public:
  struct Link {
    ObjectName name;
    std::int64_t bytes = 0;
    /// Null where the chain begins, or where an object is missing.
    const Link* previous = nullptr;
    /// Where the latest snapshot starts that is whole by here, if every object since is there.
    const Link* base = nullptr;
    /// Only in the chains of `list_chains`.
    Dating when;

    bool is_restorable() const { return name.is_moment && base != nullptr; }
  };

  Chain(ObjectStore& objects, Branch branch, std::int64_t from = 0);
  Chain(Chain&&) = default;
  Chain& operator=(Chain&&) = default;

  const Branch& branch() const { return branch_; }
  /// In the order in which they were written.
  const std::vector<Link>& links() const { return links_; }
  std::int64_t last_number() const { return links_.empty() ? 0 : links_.back().name.number; }
  const Link* find(std::int64_t number, std::uint64_t id) const;

  /// What a restore to a restorable moment reads, in order.
  static std::vector<const Link*> path_to(const Link& moment);
  /// The number of the object for want of which `moment` cannot be restored.
  static std::int64_t missing_before(const Link& moment);

  /// Takes the object for missing. Every pointer to a link ends.
  void strike(const ObjectName& name);

 private:
  friend std::vector<Chain> list_chains(ObjectStore& objects);

  void tie();
  /// Dates its links, and again those of the chains that it carries on.
  void date_among(std::vector<Chain>& chains);

  Branch branch_;
  std::vector<Link> links_;
};

std::vector<Chain> list_chains(ObjectStore& objects);

struct Moment {
  const Chain* chain;
  const Chain::Link* link;
};

enum class Among { all, restorable };

/// The latest moment, or the latest that is not after `at` by corrected times, nor past the object `number`. A branch
/// that is aside, or that had ended when another began, comes after the others; and of boxes that wrote side by side,
/// the one that surely wrote last comes first. Throws `not_found` if a clock that was wrong leaves it open which moment
/// that is.
std::optional<Moment> choose_moment(const std::vector<Chain>& chains, std::optional<WallTime> at, Among among,
                                    std::optional<std::int64_t> number = std::nullopt);
/// The option of `restore` that takes this moment from its branch.
std::string option_for(const Moment& moment);
/// Such as "at TIME", or "between TIME and TIME".
std::string describe_time(const Dating& when);

/// Whether a box was restored from `chain` after it had ended, and so carries its data on.
bool is_taken_over(const Chain& chain, const std::vector<Chain>& chains);
/// The branch, but for its `random`, that takes over from `chain`, or from the last of those that have carried it on.
Branch next_in_line(const Chain& chain, const std::vector<Chain>& chains);

}  // namespace outboxd
