#include "collections/index_build.hpp"

#include "collections/index_entries.hpp"
#include "store/store.hpp"
#include "store/tables/records.hpp"

namespace outboxd {
namespace {

constexpr int gathering_turns_max = 32;
constexpr std::size_t batch_bytes_max = 512 * kib;
constexpr std::size_t yielding_batch_bytes_max = 48 * kib;
constexpr int entries_read_at_once = 5000;

/// The part of an entry's key that comes before its id.
std::string_view without_id(std::string_view key, std::string_view id) {
  return key.substr(0, key.size() - std::min(key.size(), key_of_string(id).size()));
}

}  // namespace

IndexBuild::IndexBuild(Store& store, const std::string& collection, RecordIndex index)
    : store_(store),
      index_(std::move(index)),
      everything_{collection},
      walk_(std::in_place, everything_, Plan{.takes_any_order = true}),
      sorter_(store) {}

IndexBuild::Outcome IndexBuild::step(const Write& write, bool yields) {
  if (!changes_) {
    // What was written before this commit, the reader sees. Of all that is written later, `changes_` hears.
    write([&](Transaction& transaction) {
      transaction.database().run("UPDATE record_indexes SET built_through = '' WHERE id = ?", index_.id);
      changes_.emplace(transaction.database(), index_.id);
    });
  }
  if (walk_) gather_some();
  if (walk_) return Outcome::goes_on;

  Outcome outcome = take_batch(yields ? yielding_batch_bytes_max : batch_bytes_max) ? Outcome::goes_on : Outcome::done;
  entered_ += std::ssize(batch_);
  write([&](Transaction& transaction) {
    if (transaction.database().run("UPDATE record_indexes SET built = max(built, ?) "
                                   "WHERE id = ? AND state = ? AND built_through IS NOT NULL",
                                   entered_, index_.id, index_.state) == 0) {
      outcome = Outcome::outdated;
      return;
    }
    enter_batch(transaction.database());
    if (outcome == Outcome::done && index_.state == IndexState::building) {
      set_index_state(transaction, index_.id, IndexState::ready);
    }
  });
  return outcome;
}

void IndexBuild::gather_some() {
  std::string key;
  const Walk::Visit gather = [&](const Record& record) {
    key.clear();
    for (const SortTerm& column : index_.columns) column.append_key(key, RecordView::of(record));
    sorter_.add({key, record.id});
    return true;
  };
  const auto database = store_.readers().for_worker();
  database->run("BEGIN");
  for (int turn = 0; walk_ && turn < gathering_turns_max; ++turn) {
    if (!walk_->take_turn(*database, gather)) walk_.reset();
  }
}

bool IndexBuild::take_batch(std::size_t bytes_max) {
  std::vector<std::pair<std::size_t, std::size_t>> sizes;
  batch_bytes_.clear();
  bool has_more = true;
  while (has_more && batch_bytes_.size() < bytes_max) {
    const auto item = sorter_.next();
    has_more = item.has_value();
    if (!item) break;
    batch_bytes_.append(item->key).append(item->id);
    sizes.emplace_back(item->key.size(), item->id.size());
  }
  batch_.clear();
  std::string_view rest = batch_bytes_;
  for (const auto& [key, id] : sizes) {
    batch_.push_back({rest.substr(0, key), rest.substr(key, id)});
    rest.remove_prefix(key + id);
  }
  return has_more;
}

void IndexBuild::enter_batch(Database& database) {
  for (const auto& [key, id] : batch_) {
    if (changes_->may_include(id)) {
      const auto record = find_sound_record(database, {everything_.collection, std::string(id)});
      if (!record || joined_key(index_.columns, RecordView::of(*record)) != key) continue;
    }
    add_entry(database, index_, key, id);
  }
}

std::vector<std::pair<std::string, std::string>> find_duplicates(Store& store, const std::string& collection,
                                                                 const RecordIndex& index, std::size_t pairs_max,
                                                                 const std::function<void()>& pause) {
  std::vector<std::pair<std::string, std::string>> pairs;
  std::string last_key;
  std::string last_values;
  for (int read = entries_read_at_once; read == entries_read_at_once; pause()) {
    const auto database = store.readers().for_api();
    const std::string after = last_key;
    Rows rows = database->query("SELECT key, record_id FROM index_entries WHERE index_id = ? AND key > ? ORDER BY key",
                                index.id, Blob{after});
    for (read = 0; read < entries_read_at_once && rows.next();) {
      ++read;
      last_key = rows.text(0);
      const std::string_view values = without_id(last_key, rows.text(1));
      const bool repeats = values == last_values;
      last_values = values;
      const auto record = repeats ? find_sound_record(*database, {collection, rows.string(1)}) : std::nullopt;
      if (!record) continue;
      const auto key = unique_key(index, RecordView::of(*record));
      if (const auto holder = key ? find_holder(*database, collection, index, *key, record->id) : std::nullopt) {
        pairs.emplace_back(*holder, record->id);
        if (pairs.size() == pairs_max) return pairs;
      } else if (!key && joined_key(index.terms(), RecordView::of(*record)) == last_values) {
        // All that share these values are exempt.
        last_key = past_prefix(last_values);
        read = entries_read_at_once;
      }
    }
  }
  return pairs;
}

}  // namespace outboxd
