#include "writes/record_change.hpp"

#include "collections/expiry/lifetimes.hpp"
#include "collections/index_entries.hpp"
#include "collections/record_erasure.hpp"
#include "json/difference.hpp"
#include "model/every_mirror.hpp"
#include "store/tables/erased.hpp"
#include "store/tables/records.hpp"
#include "store/tables/sources.hpp"

namespace outboxd {
namespace {

std::optional<DestinationId> audience(bool notifies) { return notifies ? std::nullopt : std::optional(every_mirror); }

}  // namespace

Fact RecordChange::fact_of(const Record& record) const {
  Fact fact = Fact::of_record(key, stored ? "updated" : "created", record.data.view());
  if (stored && !is_damaged(*stored) && notifies) fact.change = describe_change(stored->data.view(), fact.data);
  return fact;
}

Event RecordChange::put(const Fact& fact, Record& record) const {
  Event event = transaction.append(fact, traceparent, audience(notifies));
  record.seq = event.seq;
  save_record(transaction, key.collection, record, stored);
  const RecordView after = RecordView::of(record);
  const bool is_sound = stored && !is_damaged(*stored);
  const RecordView before = is_sound ? RecordView::of(*stored) : after;
  update_entries(transaction, rules, is_sound ? &before : nullptr, &after);
  return event;
}

Event RecordChange::remove() const {
  const Record& record = stored.value();
  const JsonView last = is_damaged(record) ? JsonView::trusted("{}") : record.data.view();
  Event event = transaction.append(Fact::of_record(key, "deleted", last), traceparent, audience(notifies));
  remove_record(transaction, rules, key, record);
  outdate_failed_messages(transaction.database(), key, event.seq);
  return event;
}

Event RecordChange::erase() const {
  Event notice = erase_record(transaction, rules, key, stored, traceparent);
  remember_erasure(transaction.database(), key.subject(), notice.seq);
  return notice;
}

}  // namespace outboxd
