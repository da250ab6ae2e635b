#include "mirrors/adoption.hpp"

#include <algorithm>
#include <span>

#include "base/log.hpp"
#include "base/text.hpp"
#include "collections/index_entries.hpp"
#include "delivery/lane/payloads.hpp"
#include "model/mirror.hpp"
#include "store/tables/erased.hpp"
#include "store/tables/records.hpp"
#include "writes/copies.hpp"
#include "writes/ownership.hpp"

namespace outboxd {
namespace {

/// Those that a copy is spared. The record becomes the box's own, so it must not be another's.
void check_rules(Database& database, const Document& document, const std::optional<Record>& stored) {
  const auto catalog = Catalog::of(database);
  const CollectionRules& rules = catalog->rules(document.key.collection);
  refuse_if_followed(rules);
  refuse_if_peer_owns(database, document.key, stored);
  const Record record{document.key.id, {}, document.created_at, document.updated_at, document.data.value()};
  const RecordView after = RecordView::of(record);
  const bool is_sound = stored && !is_damaged(*stored);
  const RecordView before = is_sound ? RecordView::of(*stored) : after;
  check_unique(database, rules, is_sound ? &before : nullptr, after, false);
}

/// False if the box has had a later word on the record.
bool store_document(Transaction& transaction, const std::string& lineage, const Destination& mirror,
                    const Document& document) {
  Database& database = transaction.database();
  const auto stored = find_record_to_replace(database, document.key);
  if (stored && !is_damaged(*stored) && stored->seq >= document.seq) return false;
  if (find_erasure(database, lineage, document.key.subject()) > document.seq) return false;

  check_rules(database, document, stored);
  CopyWriter writer(transaction, {});
  const Copy copy{.key = document.key,
                  .created_at = document.created_at,
                  .updated_at = document.updated_at,
                  .data = document.data.value().view(),
                  .notifies = false};
  // What changes nothing makes no version, and the mirror would stay ahead.
  if (!writer.store(copy, stored)) {
    writer.store({.key = document.key, .notifies = false});
    writer.store(copy);
  }
  if (!mirror.filter.takes_collection(document.key.collection)) append_refresh(transaction, mirror.id, document.key);
  return true;
}

/// Whatever a mirror gives is checked as an application's write would be.
bool is_fit(const Document& document, const std::vector<RecordKey>& asked) {
  if (!document.data || std::ranges::count(asked, document.key.subject(), &RecordKey::subject) == 0) return false;
  RecordKey::checked(document.key.collection, document.key.id);
  return true;
}

/// Throws a `Problem`, and stores none, if the box refuses one.
std::int64_t store_all(Store& store, const Destination& mirror, std::span<const Document> documents,
                       const std::vector<RecordKey>& asked) {
  std::int64_t count = 0;
  store.writer().write(
      [&](Transaction& transaction) {
        count = std::ranges::count_if(documents, [&](const Document& document) {
          return is_fit(document, asked) && store_document(transaction, store.lineage(), mirror, document);
        });
      },
      {.adds_data = true, .weight = documents.size()});
  return count;
}

}  // namespace

std::int64_t adopt(Store& store, const ConfiguredSink& mirror, const std::vector<RecordKey>& keys) {
  const std::vector<Document> documents = mirror.sink->mirror()->fetch(keys);
  try {
    return store_all(store, mirror.destination, documents, keys);
  } catch (const Problem& problem) {
    if (problem.code.status >= 500) throw;
  }
  std::int64_t count = 0;
  for (const Document& document : documents) {
    try {
      count += store_all(store, mirror.destination, {&document, 1}, keys);
    } catch (const Problem& problem) {
      if (problem.code.status >= 500) throw;
      // The problem's own words may quote the record.
      log::warn("{}: {} is not adopted: {}", mirror.destination.name, printable(document.key.subject()),
                problem.code.name);
    }
  }
  return count;
}

}  // namespace outboxd
