#include "sources/storing.hpp"

#include "writes/ops.hpp"
#include "writes/record_ids.hpp"

namespace outboxd {

Draft draft_of(const Inlet& inlet, const Message& message) {
  Draft draft;
  try {
    draft = inlet.draft(message);
    if (!draft.flaw && !draft.key.id.empty()) check_record_id(draft.key.id);
  } catch (const Problem& problem) {
    draft.key.id.clear();
    draft.flaw = problem;
  }
  return draft;
}

std::variant<Receipt, Problem> store_draft(Transaction& transaction, const Draft& draft,
                                           const std::function<bool(const Record&)>& yields_to) {
  if (draft.flaw) return *draft.flaw;
  WriteRequest request;
  Op& op = request.ops.emplace_back(Op{.key = draft.key, .data = draft.data.view()});
  if (op.key.id.empty()) {
    op.key.id = new_record_id(transaction.wall(), transaction.random());
    op.id = Op::Id::suggested;
  } else if (!draft.replaces || yields_to) {
    op.judge = [&](const std::optional<Record>& stored) {
      return stored && (!draft.replaces || yields_to(*stored)) ? std::nullopt : std::optional(draft.data);
    };
  }
  try {
    Receipt receipt = std::move(apply_ops(transaction, request, {}).front());
    if (receipt.event_id) transaction.count_writes(1);
    return receipt;
  } catch (const Problem& problem) {
    if (problem.code.status >= 500) throw;
    return problem;
  }
}

}  // namespace outboxd
