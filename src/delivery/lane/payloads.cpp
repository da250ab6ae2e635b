#include "delivery/lane/payloads.hpp"

#include "store/tables/dead_letters.hpp"

namespace outboxd {
namespace {

class Events final : public Payloads {
 public:
  std::int64_t owe(Backlog& backlog, std::vector<Owed> added) const override {
    return backlog.add(std::move(added), false);
  }

  bool loads_entries() const override { return true; }

  Delivery load(Loader& loader, const Destination& destination, const Owed& owed) const override {
    const auto entry = loader.entry(owed.seq);
    return {.event = destination.as_sent({entry, &entry->event}), .sink_state = entry->sink_state};
  }

  void extend(Backlog& backlog, Claim& claim, std::size_t count) const override { backlog.extend(claim, count); }

  std::optional<Owed> find_carrier(Backlog& backlog, const Owed& entry) const override {
    return backlog.owed().find(entry.seq);
  }

  bool died_with_another(Database& /*database*/, DestinationId /*destination*/, const Owed& /*entry*/) const override {
    return false;
  }

  void append_snapshot(Transaction& transaction, DestinationId destination, const RecordKey& key,
                       JsonView data) const override {
    transaction.append(Fact::of_record(key, "snapshot", data), {}, destination);
  }

  bool needs_reconcile(const Destination& /*before*/, const Destination& /*after*/) const override { return false; }
};

class Documents final : public Payloads {
 public:
  std::int64_t owe(Backlog& backlog, std::vector<Owed> added) const override {
    return backlog.add(std::move(added), true);
  }

  bool loads_entries() const override { return false; }

  Delivery load(Loader& loader, const Destination& destination, const Owed& owed) const override {
    return {.document =
                document_of(destination, RecordKey::of_subject(owed.group), loader.record(owed.group), owed.seq)};
  }

  void extend(Backlog& /*backlog*/, Claim& /*claim*/, std::size_t /*count*/) const override {}

  std::optional<Owed> find_carrier(Backlog& backlog, const Owed& entry) const override {
    if (auto own = backlog.owed().find(entry.seq)) return own;
    const auto first = backlog.first_of(entry.group);
    return first && first->seq < entry.seq ? first : std::nullopt;
  }

  bool died_with_another(Database& database, DestinationId destination, const Owed& entry) const override {
    return outboxd::died_with_another(database, destination, entry.group, entry.seq);
  }

  void append_snapshot(Transaction& transaction, DestinationId destination, const RecordKey& key,
                       JsonView /*data*/) const override {
    append_refresh(transaction, destination, key);
  }

  bool needs_reconcile(const Destination& before, const Destination& after) const override {
    return before.filter.to_json() != after.filter.to_json() ||
           differs_in(FieldRole::address, after.traits().fields, before.fields.view(), after.fields.view());
  }
};

}  // namespace

const Payloads& Payloads::of(const Destination& destination) {
  static const Events events;
  static const Documents documents;
  if (destination.traits().is_mirror) return documents;
  return events;
}

Document document_of(const Destination& mirror, RecordKey key, std::optional<Record> record, Seq otherwise) {
  if (!record || !mirror.filter.takes_record(key.collection, record->data.view())) return {std::move(key), otherwise};
  return {std::move(key), record->seq, std::move(record->data)};
}

void append_refresh(Transaction& transaction, DestinationId index, const RecordKey& key) {
  transaction.append(Fact::of_record(key, "snapshot", JsonView::trusted("null")), {}, index);
}

}  // namespace outboxd
