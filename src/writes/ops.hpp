#pragma once

#include <vector>

#include "writes/writes.hpp"

namespace outboxd {

/// Throws unless the caller may do such an op. It reads nothing, so the refusal tells nothing of what is stored.
void demand_right(const Op& op, const Rights& rights);

/// What a request's ops will meet. It reads nothing where they are too few to pass what a transaction may write, and
/// stops reading once they have.
class Forecast {
 public:
  Forecast() = default;
  Forecast(Database& database, const WriteRequest& request);

  /// The size of the stored records that the ops name, which is the least that they count for.
  std::size_t bytes_at_stake() const { return bytes_at_stake_; }
  /// Whether an op could be refused after an earlier one has changed something.
  bool may_fail_late() const { return may_fail_late_; }
  /// The record that this op finds, where that is known already. Otherwise null.
  const std::optional<Record>* found_by(std::size_t op) const {
    return op < found_.size() && found_[op].is_known ? &found_[op].record : nullptr;
  }

 private:
  struct Found {
    bool is_known = false;
    std::optional<Record> record;
  };

  void read_records(Database& database, const WriteRequest& request);

  std::size_t bytes_at_stake_ = 0;
  bool may_fail_late_ = false;
  std::vector<Found> found_;
};

/// Applies the request's ops in order. Each makes all its checks before its first change.
std::vector<Receipt> apply_ops(Transaction& transaction, const WriteRequest& request, const Forecast& forecast);

/// Applies them until one is refused, or `goes_on` says no. That is told how many are done, and the bytes that they
/// have touched.
std::vector<Receipt> apply_some_ops(Transaction& transaction, const WriteRequest& request,
                                    const std::function<bool(std::size_t ops, std::size_t bytes)>& goes_on);

/// The problem, said to be that of a transaction's op.
Problem in_op(const Problem& problem, std::size_t index);

}  // namespace outboxd
