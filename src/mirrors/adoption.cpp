#include "mirrors/adoption.hpp"

#include <algorithm>
#include <span>

#include "base/log.hpp"
#include "base/text.hpp"
#include "delivery/lane/payloads.hpp"
#include "model/mirror.hpp"
#include "store/tables/erased.hpp"
#include "store/tables/records.hpp"
#include "writes/ops.hpp"

namespace outboxd {
namespace {

/// False if the box has had a later word on the record.
bool store_document(Transaction& transaction, const std::string& lineage, const Destination& mirror,
                    const Document& document) {
  Database& database = transaction.database();
  const auto stored = find_record_to_replace(database, document.key);
  if (stored && !is_damaged(*stored) && stored->seq >= document.seq) return false;
  if (find_erasure(database, lineage, document.key.subject()) > document.seq) return false;

  WriteRequest request;
  request.notifies = false;
  // A put that changes nothing makes no version, and the mirror would stay ahead.
  if (stored && stored->data == *document.data) request.ops.push_back({.verb = Op::Verb::remove, .key = document.key});
  Op& put = request.ops.emplace_back(Op{.key = document.key, .data = document.data->view()});
  put.times = {document.created_at, document.updated_at};
  apply_ops(transaction, request, Forecast(database, request));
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
