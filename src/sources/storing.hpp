// From a message to its record, at its arrival and at each retry.
#pragma once

#include <functional>
#include <variant>

#include "sources/source_kind.hpp"
#include "writes/writes.hpp"

namespace outboxd {

/// Never throws a `Problem`: the draft has it as its flaw.
Draft draft_of(const Inlet& inlet, const Message& message);

/// Stores the draft as an application's write would be, unless it finds a record that it `yields_to`, which may be
/// null. Returns the receipt, or why it is refused, in which case nothing has changed. Throws where the box is at
/// fault.
std::variant<Receipt, Problem> store_draft(Transaction& transaction, const Draft& draft,
                                           const std::function<bool(const Record&)>& yields_to = nullptr);

}  // namespace outboxd
