#include "repair/index_comparison.hpp"

#include <fmt/core.h>

#include <map>
#include <set>

#include "base/text.hpp"
#include "collections/expiry/lifetimes.hpp"
#include "collections/index_entries.hpp"
#include "store/migrations.hpp"
#include "store/tables/counters.hpp"
#include "store/tables/records.hpp"

namespace outboxd {
namespace {

constexpr const char* all_entries =
    "SELECT index_id, key, record_id, "
    "typeof(index_id) = 'integer' AND typeof(key) = 'blob' AND typeof(record_id) = 'text' FROM index_entries";

bool has_right_types(const Rows& entry) { return entry.integer(3) != 0; }

/// One index, as its entries and its records give it.
struct Comparison {
  const CollectionRules* rules = nullptr;
  const RecordIndex* index = nullptr;
  /// The sum of the records' hashes, less that of the entries'. Neither side needs sorting or a look-up.
  std::uint64_t balance = 0;

  /// One that is being built may lack any entry.
  bool is_complete() const { return index->state == IndexState::ready; }
  std::string name() const {
    const SortTerms terms(index->terms().begin(), index->terms().end());
    return printable(fmt::format("The index {} of {}", to_json(terms).text(), rules->name));
  }
};

std::uint64_t hash_of(std::string_view key, std::string_view id) {
  return static_cast<std::uint64_t>(checksum_of({}, {key, id}));
}

/// Every index of one snapshot.
class IndexComparisons {
 public:
  explicit IndexComparisons(Database& database) : database_(database), catalog_(Catalog::of(database)) {
    for (Rows rows = database.query("SELECT id FROM record_indexes WHERE state = ?", IndexState::dropped);
         rows.next();) {
      dropped_.insert(rows.integer(0));
    }
    for (const auto& each : catalog_->all()) add_records(each.second);
    for (Rows entry = database.query(all_entries); entry.next();) take_away(entry);
    std::erase_if(by_id_, [](const auto& each) { return each.second.balance == 0; });
  }

  std::vector<std::string> names_of_differing() const {
    std::vector<std::string> names;
    names.reserve(by_id_.size() + 1);
    for (const auto& [id, comparison] : by_id_) names.push_back(comparison.name());
    if (has_orphans_) names.emplace_back("The table index_entries");
    return names;
  }

  void mend() {
    if (by_id_.empty() && !has_orphans_) return;
    // SQLite lets a statement go on after its current row is deleted.
    for (Rows entry = database_.query(all_entries); entry.next();) {
      if (!is_stray(entry)) continue;
      SqlRow place = entry.row();
      place.resize(2);
      database_.run("DELETE FROM index_entries WHERE index_id = ? AND key = ?", place);
    }
    std::set<const CollectionRules*> collections;
    for (const auto& [id, comparison] : by_id_) collections.insert(comparison.rules);
    for (const CollectionRules* rules : collections) {
      scan_records(database_, {rules->name}, [&](const Record& record) {
        enter_record(database_, *rules, RecordView::of(record));
        return true;
      });
    }
  }

 private:
  void add_records(const CollectionRules& rules) {
    if (rules.indexes.empty()) return;
    for (const RecordIndex& index : rules.indexes) {
      by_id_[index.id] = {&rules, &index};
      kept_up_.insert(index.id);
    }
    scan_records(database_, {rules.name}, [&](const Record& record) {
      for (const RecordIndex& index : rules.indexes) {
        Comparison& comparison = by_id_.at(index.id);
        if (!comparison.is_complete()) continue;
        comparison.balance += hash_of(joined_key(index.columns, RecordView::of(record)), record.id);
      }
      return true;
    });
  }

  bool is_orphan(const Rows& entry) const {
    return !has_right_types(entry) || (!kept_up_.contains(entry.integer(0)) && !dropped_.contains(entry.integer(0)));
  }

  void take_away(const Rows& entry) {
    if (is_orphan(entry)) {
      has_orphans_ = true;
      return;
    }
    const auto found = by_id_.find(entry.integer(0));
    if (found == by_id_.end()) return;
    // Past where a build has come, a record need not have an entry. But the build would keep a wrong one.
    if (found->second.is_complete() || is_stray(entry)) found->second.balance -= hash_of(entry.text(1), entry.text(2));
  }

  bool is_stray(const Rows& entry) const {
    if (is_orphan(entry)) return true;
    const auto found = by_id_.find(entry.integer(0));
    if (found == by_id_.end()) return false;
    const auto record = find_sound_record(database_, {found->second.rules->name, entry.string(2)});
    return !record || joined_key(found->second.index->columns, RecordView::of(*record)) != entry.text(1);
  }

  Database& database_;
  std::shared_ptr<const Catalog> catalog_;
  std::set<std::int64_t> kept_up_;
  std::set<std::int64_t> dropped_;
  /// Once it is constructed, only those that differ.
  std::map<std::int64_t, Comparison> by_id_;
  /// Some entries belong to no index.
  bool has_orphans_ = false;
};

/// Visits the ids whose lifetime is missing, fails its checksum or has no record. `visit` may mend that lifetime.
void scan_wrong_lifetimes(Database& database, const StoredExpiry& expiry,
                          const std::function<void(const std::string& id, bool has_record)>& visit) {
  if (!expiry.collection) return;
  for (Rows rows = database.query(R"(
         SELECT record_id, began, checksum, EXISTS (SELECT 1 FROM records WHERE collection = ? AND id = record_id)
         FROM lifetimes WHERE expiry = ? ORDER BY record_id)",
                                  expiry.collection, expiry.id);
       rows.next();) {
    const bool has_record = rows.integer(3) != 0;
    if (has_record && rows.integer(2) == checksum_of_lifetime(expiry, rows.text(0), rows.instant(1))) continue;
    visit(rows.string(0), has_record);
  }
  // The marker of a lost record need not have one, and a copy has none.
  for (Rows rows = database.query(R"(
         SELECT id FROM records WHERE collection = ?1 AND rowid <= ?3
         AND CASE WHEN EXISTS (SELECT 1 FROM lifetimes WHERE expiry = ?2 AND record_id = id) THEN 0
                  ELSE data != 'null' AND owner_seq IS NULL END)",
                                  expiry.collection, expiry.id, expiry.filed_through);
       rows.next();) {
    visit(rows.string(0), true);
  }
}

/// Those that got in while an index was damaged. Only a person can tell which to keep.
void list_duplicates(Database& database, const CollectionRules& rules, const RecordIndex& index, Mended& mended) {
  std::int64_t count = 0;
  std::string pair;
  scan_records(database, {rules.name}, [&](const Record& record) {
    const auto key = unique_key(index, RecordView::of(record));
    const auto twin = key ? find_holder(database, rules.name, index, *key, record.id) : std::nullopt;
    if (twin && count++ == 0) pair = fmt::format("{} and {}", quote(record.id), quote(*twin));
    return true;
  });
  if (count == 0) return;
  const std::string name = Comparison{&rules, &index}.name();
  mended.lines.push_back(
      {fmt::format("{} is unique, but {} records share their values, such as {}", name, count, pair), true});
}

std::string name_of_lifetimes(const StoredExpiry& expiry) {
  return "The list of lifetimes of " + printable(expiry.collection.value_or(""));
}

}  // namespace

bool index_entries_are_in_order(Database& database) {
  if (checked_version(database) < latest_format()) return true;
  std::pair<std::int64_t, std::string> before;
  for (Rows entry = database.query(all_entries); entry.next();) {
    std::pair place(entry.integer(0), entry.string(1));
    if (!has_right_types(entry) || place <= before) return false;
    before = std::move(place);
  }
  return true;
}

std::vector<std::string> compare_with_records(Database& database) {
  if (checked_version(database) < latest_format() || read_counter(database, "indexes_unproved") != 0) return {};
  std::vector<std::string> findings = IndexComparisons(database).names_of_differing();
  for (const StoredExpiry& expiry : load_expiries(database)) {
    bool differs = false;
    scan_wrong_lifetimes(database, expiry, [&](const std::string& /*id*/, bool /*has_record*/) { differs = true; });
    if (differs) findings.push_back(name_of_lifetimes(expiry));
  }
  for (std::string& finding : findings) finding += " does not agree with the records";
  return findings;
}

void mend_indexes(Database& database, Mended& mended) {
  const auto note = [&](const std::string& name) { mended.add_mended(name + " is made to agree with the records"); };
  refresh_catalog(database);
  IndexComparisons comparisons(database);
  comparisons.mend();
  for (const std::string& name : comparisons.names_of_differing()) note(name);
  const auto catalog = Catalog::of(database);
  for (const auto& [name, rules] : catalog->all()) {
    for (const RecordIndex& index : rules.indexes) {
      if (index.is_unique && index.state == IndexState::ready) list_duplicates(database, rules, index, mended);
    }
  }
  add_lost_indexes(database);

  database.run("DELETE FROM lifetimes WHERE expiry NOT IN (SELECT id FROM expiries)");
  for (const StoredExpiry& expiry : load_expiries(database)) {
    bool differed = false;
    scan_wrong_lifetimes(database, expiry, [&](const std::string& id, bool has_record) {
      differed = true;
      // A write that changes nothing renews a record too, so no earlier time is safe.
      has_record ? begin_lifetime_afresh(database, expiry, id) : forget_lifetime(database, expiry, id);
    });
    if (differed) note(name_of_lifetimes(expiry));
  }
}

}  // namespace outboxd
