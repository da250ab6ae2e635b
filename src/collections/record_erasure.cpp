#include "collections/record_erasure.hpp"

#include "collections/expiry/lifetimes.hpp"
#include "store/tables/erasures.hpp"

namespace outboxd {

Event erase_record(Transaction& transaction, const CollectionRules& rules, const RecordKey& key,
                   const std::optional<Record>& stored, std::string_view traceparent) {
  Fact fact = Fact::of_record(key, "deleted", JsonView::trusted("{}"));
  fact.erased = true;
  Event notice = transaction.append(fact, traceparent);
  if (stored) remove_record(transaction, rules, key, *stored);
  begin_erasure(transaction, key, notice.seq);
  return notice;
}

}  // namespace outboxd
