#include "delivery/lane/payloads.hpp"

#include <algorithm>

#include "delivery/lane/document_reader.hpp"
#include "store/tables/dead_letters.hpp"
#include "store/tables/jumps.hpp"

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
};

class Documents final : public Payloads {
 public:
  std::int64_t owe(Backlog& backlog, std::vector<Owed> added) const override {
    // No change is merged into one from before a jump, since a removal reaches no further than the next.
    std::int64_t merged = 0;
    while (!added.empty() && is_jump_apart(added.front().seq, added.back().seq)) {
      const auto later = std::ranges::find_if(
          added, [first = added.front().seq](const Owed& owed) { return is_jump_apart(first, owed.seq); });
      merged += backlog.add({added.begin(), later}, true);
      added.erase(added.begin(), later);
    }
    return merged + backlog.add(std::move(added), true);
  }

  bool loads_entries() const override { return false; }

  Delivery load(Loader& loader, const Destination& destination, const Owed& owed) const override {
    RecordKey key = RecordKey::of_subject(owed.group);
    if (destination.traits().is_search_index)
      return {.document = document_of(destination, std::move(key), loader.record(owed.group), owed.seq)};
    if (!loader.documents) loader.documents = std::make_shared<DocumentReader>(loader.database(), destination);
    return {.document = loader.documents->read(std::move(key), owed.seq)};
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
};

}  // namespace

const Payloads& Payloads::of(const Destination& destination) {
  static const Events events;
  static const Documents documents;
  if (destination.traits().is_mirror) return documents;
  return events;
}

void append_refresh(Transaction& transaction, DestinationId index, const RecordKey& key) {
  transaction.append(Fact::of_record(key, "snapshot", JsonView::trusted("null")), {}, index);
}

}  // namespace outboxd
