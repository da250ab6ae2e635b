#include <algorithm>

#include "collections/catalog.hpp"
#include "erasure/places.hpp"
#include "store/store.hpp"
#include "store/tables/records.hpp"

namespace outboxd {
namespace {

constexpr int entries_at_once = 20'000;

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

class StaleEntryRemoval final : public Erasable::Wipe {
 public:
  StaleEntryRemoval(Store& store, const ErasedSubjects& subjects) : store_(store), subjects_(subjects) {}

  WipeStep step() override;

 private:
  Store& store_;
  const ErasedSubjects& subjects_;
  std::int64_t index_ = 0;
  std::string after_key_;
};

WipeStep StaleEntryRemoval::step() {
  std::vector<std::pair<RecordKey, std::string>> found;
  int read = 0;
  {
    const auto database = store_.readers().for_worker();
    Rows index = database->query("SELECT id, collection FROM record_indexes WHERE id >= ? ORDER BY id", index_);
    if (!index.next()) return WipeStep::done;
    if (std::exchange(index_, index.integer(0)) != index.integer(0)) after_key_.clear();
    RecordKey key{index.string(1)};
    const std::string after = after_key_;
    Rows rows =
        database->query("SELECT key, record_id FROM index_entries WHERE index_id = ? AND key > ? ORDER BY key LIMIT ?",
                        index_, Blob{after}, has_subject_in(subjects_, key.collection) ? entries_at_once : 0);
    for (; rows.next(); ++read) {
      after_key_ = rows.text(0);
      key.id = rows.text(1);
      if (subjects_.contains(key.subject())) found.emplace_back(key, after_key_);
    }
  }
  if (!found.empty()) {
    store_.writer().write([&](Transaction& transaction) {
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
  return WipeStep::more;
}

class Indexes final : public Erasable {
 public:
  explicit Indexes(Store& store) : store_(store) {}

  std::unique_ptr<Wipe> begin_wipe(const Erasure& erasure) const override {
    return std::make_unique<StaleEntryRemoval>(store_, erasure.subjects);
  }

 private:
  Store& store_;
};

}  // namespace

std::unique_ptr<Erasable> erasable_indexes(Store& store) { return std::make_unique<Indexes>(store); }

}  // namespace outboxd
