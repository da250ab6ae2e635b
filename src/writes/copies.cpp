#include "writes/copies.hpp"

#include "collections/arrivals.hpp"
#include "collections/expiry/lifetimes.hpp"
#include "store/tables/records.hpp"
#include "writes/record_change.hpp"

namespace outboxd {

CopyWriter::CopyWriter(Transaction& transaction, CopyRules rules)
    : transaction_(transaction), rules_(std::move(rules)), catalog_(Catalog::of(transaction.database())) {}

std::optional<Seq> CopyWriter::store(const Copy& copy) {
  return store(copy, find_record_to_replace(transaction_.database(), copy.key));
}

std::optional<Seq> CopyWriter::store(const Copy& copy, const std::optional<Record>& stored) {
  if (copy.data) return put(copy, *copy.data, stored);
  if (!stored && !copy.erases) return std::nullopt;
  const RecordChange change{transaction_, catalog_->rules(copy.key.collection), copy.key, stored, copy.notifies};
  transaction_.count_writes(1);
  return (copy.erases ? change.erase() : change.remove()).seq;
}

std::optional<Seq> CopyWriter::put(const Copy& copy, JsonView data, const std::optional<Record>& stored) {
  const CollectionRules& rules = catalog_->rules(copy.key.collection);
  check_record_data(data);
  Record record{copy.key.id, {}, copy.created_at, copy.updated_at, JsonText(data)};
  // Otherwise its owner has deleted it and made it anew.
  const bool is_known = stored && (stored->created_at == copy.created_at || is_damaged(*stored));
  if (!rules_.source.empty()) {
    Seq arrived = next(transaction_.last_seq());
    if (is_known) arrived = stored->origin ? stored->origin->arrived : stored->seq;
    record.origin = {rules_.source, copy.version, arrived};
  }
  if (is_known && stored->data == record.data && stored->updated_at == record.updated_at &&
      stored->source() == record.source()) {
    record.seq = stored->seq;
    if (stored->origin != record.origin) save_record(transaction_, copy.key.collection, record, stored);
    return std::nullopt;
  }
  if (rules_.checks_schema) rules.check_schema(data);

  const RecordChange change{transaction_, rules, copy.key, stored, copy.notifies};
  change.put(change.fact_of(record), record);
  transaction_.count_writes(1);
  if (!is_known && noted_ != copy.key.collection) note_arrival(transaction_, noted_ = copy.key.collection);
  if (!record.origin && rules.settings.expire_after) {
    const auto expiry = find_expiry(transaction_.database(), rules.name);
    if (expiry) begin_lifetime(transaction_, rules, *expiry, record.id, std::nullopt);
  }
  return record.seq;
}

}  // namespace outboxd
