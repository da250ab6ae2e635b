#pragma once

#include <vector>

#include "writes/writes.hpp"

namespace outboxd {

/// Throws unless the caller may do such an op. It reads nothing, so the refusal tells nothing of what is stored.
void demand_right(const Op& op, const Rights& rights);

/// The size of the stored records that the ops name, which is the least that they count for. Zero where the ops are too
/// few for that to matter. It stops reading once it has passed what a transaction may write.
std::size_t stored_bytes_at_stake(Database& database, const WriteRequest& request);

/// Applies the request's ops in order. Each makes all its checks before its first change.
std::vector<Receipt> apply_ops(Transaction& transaction, const WriteRequest& request, std::size_t bytes_at_stake);

/// Whether an op could be refused after an earlier one has changed something.
bool may_fail_late(Database& database, const WriteRequest& request, std::size_t bytes_at_stake);

/// The problem, said to be that of a transaction's op.
Problem in_op(const Problem& problem, std::size_t index);

}  // namespace outboxd
