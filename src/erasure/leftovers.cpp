#include "erasure/leftovers.hpp"

#include <algorithm>

#include "collections/catalog.hpp"
#include "json/writer.hpp"
#include "store/checksums/rows.hpp"
#include "store/store.hpp"
#include "store/tables/records.hpp"

namespace outboxd {
namespace {

constexpr int replies_at_once = 1000;
constexpr int entries_at_once = 20'000;

/// The receipts without the erased values, if they hold any.
std::optional<std::string> without_values(std::string_view receipts, const ErasedSubjects& subjects) {
  if (receipts.find(R"(,"value":)") == std::string_view::npos) return std::nullopt;
  JsonWriter out;
  out.begin_array();
  for (const JsonView receipt : JsonView::trusted(receipts).elements()) {
    const auto found = subjects.find(receipt["subject"].string());
    const bool is_erased = found != subjects.end() && receipt["seq"].integer().value_or(0) < number(found->second);
    out.value(is_erased ? merge_patch(receipt, JsonView::trusted(R"({"value":null})")) : JsonText(receipt));
  }
  std::string text = out.end_array().take();
  return text == receipts ? std::nullopt : std::optional(std::move(text));
}

struct KeptReply {
  std::int64_t row;
  std::string key;
  std::string before;
  std::string after;
  std::int64_t checksum;
};

bool has_subject_in(const ErasedSubjects& subjects, const std::string& collection) {
  const auto found = subjects.lower_bound(collection + '/');
  return found != subjects.end() && found->first.starts_with(collection + '/');
}

/// Whether it belongs to a record that has been written since.
bool is_current(Database& database, std::int64_t index, const RecordKey& key, std::string_view entry) {
  const auto catalog = Catalog::of(database);
  const auto& indexes = catalog->rules(key.collection).indexes;
  const auto kept_up = std::ranges::find(indexes, index, &RecordIndex::id);
  const auto record = find_sound_record(database, key);
  return kept_up != indexes.end() && record && joined_key(kept_up->columns, RecordView::of(*record)) == entry;
}

}  // namespace

bool KeptValueSearch::remove_some(Store& store, const ErasedSubjects& subjects) {
  std::vector<KeptReply> changed;
  int read = 0;
  {
    const auto database = store.readers().for_worker();
    Rows rows = database->query(
        "SELECT rowid, key, fingerprint, receipts, checksum FROM idempotency_keys WHERE rowid > ? ORDER BY 1 LIMIT ?",
        after_row_, replies_at_once);
    for (; rows.next(); ++read) {
      after_row_ = rows.integer(0);
      const auto sum_with = [&](std::string_view text) { return checksum_of({}, {rows.text(1), rows.text(2), text}); };
      if (!rows.is_null(4) && rows.integer(4) != sum_with(rows.text(3))) {
        // A damaged reply is never shown, and may be anybody's. It stays damaged.
        changed.push_back({after_row_, rows.string(1), rows.string(3), "", ~sum_with("")});
      } else if (const auto after = without_values(rows.text(3), subjects)) {
        changed.push_back({after_row_, rows.string(1), rows.string(3), *after, sum_with(*after)});
      }
    }
  }
  if (!changed.empty()) {
    store.writer().write([&](Transaction& transaction) {
      for (const KeptReply& reply : changed) {
        transaction.database().run(
            "UPDATE idempotency_keys SET receipts = ?, checksum = ? WHERE rowid = ? AND key = ? AND receipts = ?",
            reply.after, reply.checksum, reply.row, reply.key, reply.before);
      }
    });
  }
  return read == replies_at_once;
}

bool StaleEntrySearch::remove_some(Store& store, const ErasedSubjects& subjects) {
  std::vector<std::pair<RecordKey, std::string>> found;
  int read = 0;
  {
    const auto database = store.readers().for_worker();
    Rows index = database->query("SELECT id, collection FROM record_indexes WHERE id >= ? ORDER BY id", index_);
    if (!index.next()) return false;
    if (std::exchange(index_, index.integer(0)) != index.integer(0)) after_key_.clear();
    RecordKey key{index.string(1)};
    const std::string after = after_key_;
    Rows rows =
        database->query("SELECT key, record_id FROM index_entries WHERE index_id = ? AND key > ? ORDER BY key LIMIT ?",
                        index_, Blob{after}, has_subject_in(subjects, key.collection) ? entries_at_once : 0);
    for (; rows.next(); ++read) {
      after_key_ = rows.text(0);
      key.id = rows.text(1);
      if (subjects.contains(key.subject())) found.emplace_back(key, after_key_);
    }
  }
  if (!found.empty()) {
    store.writer().write([&](Transaction& transaction) {
      for (const auto& [key, entry] : found) {
        if (is_current(transaction.database(), index_, key, entry)) continue;
        transaction.database().run("DELETE FROM index_entries WHERE index_id = ? AND key = ?", index_, Blob{entry});
      }
    });
  }
  if (read < entries_at_once) {
    ++index_;
    after_key_.clear();
  }
  return true;
}

}  // namespace outboxd
