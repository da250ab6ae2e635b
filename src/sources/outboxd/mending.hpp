#pragma once

#include <deque>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "sources/outboxd/batch.hpp"
#include "store/store.hpp"

namespace outboxd::follow {

/// Another box has answered than the one with which the mending began.
class OtherOwner : public std::runtime_error {
 public:
  OtherOwner() : std::runtime_error("Another box has begun to answer in the middle of a comparison") {}
};

/// Finds the changes that make the copy equal to its owner, by id. Records change meanwhile, so the owner's changes
/// since the mending began must follow. It reads only ahead of what it has found, which may be committed at any time.
class Mending {
 public:
  struct Plan {
    std::string source;
    std::vector<std::string> collections;
    JsonText where;
    /// The owner, when the mending began.
    Sender sender;
    /// The copy has had the owner's erasures up to here.
    Seq erased_through{};
  };

  Mending(Store& store, Owner& owner, Plan plan);

  bool is_done() const { return at_ == plan_.collections.size(); }
  /// A request or two. If it throws, it has added nothing, and can be called again.
  void step(Batch& batch);

 private:
  struct Gap {
    std::string after;
    std::string through;
  };

  /// Erased records that the copy holds only in events.
  void search_events(Batch& batch);
  void compare();
  void fill(Gap& gap, Batch& batch);

  /// Those of the ids that the owner has erased.
  std::vector<std::string> erased_among(const std::string& collection, const std::vector<std::string>& ids);
  /// The copy's records past an id, but for those that `search_events` has erased.
  void scan_copy(const std::string& after, const std::function<bool(const Record&)>& visit);
  /// A record that this source has not written is never right.
  Digest digest_of_copy(const Record& record) const;
  void demand_same(const Sender& sender) const;
  const std::string& collection() const { return plan_.collections[at_]; }

  Store& store_;
  Owner& owner_;
  const Plan plan_;
  /// How far the copy's own outbox has been searched. Empty once that has ended.
  std::optional<Seq> searched_through_;
  std::set<std::string> erased_subjects_;
  std::size_t at_ = 0;
  /// How far the collection has been compared. Empty once all of it has.
  std::optional<std::string> compared_through_ = "";
  /// The spans that differ.
  std::deque<Gap> gaps_;
};

}  // namespace outboxd::follow
