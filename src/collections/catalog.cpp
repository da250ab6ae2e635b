#include "collections/catalog.hpp"

#include <algorithm>

#include "base/mutex.hpp"
#include "collections/expiry/lifetimes.hpp"
#include "collections/followed.hpp"
#include "collections/schema/record_schema.hpp"
#include "store/tables/counters.hpp"

namespace outboxd {
namespace {

RecordIndex insert_index(Database& database, const std::string& collection, const SortTerms& terms, bool is_unique,
                         IndexState state) {
  database.run("INSERT INTO record_indexes (collection, terms, is_unique, state) VALUES (?, ?, ?, ?)", collection,
               to_json(terms).text(), is_unique, state);
  RecordIndex index{database.last_rowid(), with_id(terms), is_unique, state};
  revise_catalog(database);
  return index;
}

/// The catalog that was read last.
class Latest {
 public:
  std::shared_ptr<const Catalog> get() const {
    const Lock lock(mutex_);
    return catalog_;
  }
  void set(const std::shared_ptr<const Catalog>& catalog) {
    const Lock lock(mutex_);
    catalog_ = catalog;
  }

 private:
  mutable Mutex mutex_;
  std::shared_ptr<const Catalog> catalog_ GUARDED_BY(mutex_) = std::make_shared<Catalog>();
};

}  // namespace

std::int64_t CollectionRules::check_schema(JsonView record) const {
  if (flaw) throw Problem(*flaw);
  return settings.schema ? settings.schema->check(record) : 0;
}

bool CollectionRules::has_unique() const { return std::ranges::any_of(indexes, &RecordIndex::is_unique); }

std::shared_ptr<const Catalog> Catalog::of(Database& database) {
  static Latest latest;
  // While this statement is open, the rows that `load` reads come from the same snapshot.
  // Where damage has taken the revision, the rules still hold: they are read afresh each time.
  Rows revision = database.query(R"(
    SELECT coalesce((SELECT nullif(value, 0) FROM counters WHERE name = 'catalog_revision'),
                    (SELECT random() | 1 FROM collections), 0))");
  revision.next();
  auto known = latest.get();
  if (known->revision_ == revision.integer(0)) return known;
  auto catalog = std::make_shared<Catalog>();
  const std::int64_t proven = read_counter(database, "catalog_revision");
  catalog->revision_ = proven != 0 ? proven : revision.integer(0);
  // Every database starts at revision zero, which therefore names the empty catalog.
  if (catalog->revision_ != 0) catalog->load(database, *known);
  latest.set(catalog);
  return catalog;
}

void Catalog::load(Database& database, const Catalog& earlier) {
  for (Rows rows = database.query("SELECT name, from_file, settings FROM collections"); rows.next();) {
    CollectionRules& rules = collections_[rows.string(0)] = {rows.string(0), true, rows.integer(1) != 0};
    try {
      rules.settings =
          CollectionSettings::read(JsonText::parse(rows.text(2)).view(), &earlier.rules(rules.name).settings);
    } catch (const Problem& problem) {
      rules.flaw =
          Problem(code::schema_violation, "The stored settings of " + rules.name + " cannot be read: " + problem.what(),
                  "PUT them again to /v1/collections/" + rules.name + '.');
    }
  }
  for (const auto& [collection, source] : followed_collections(database)) {
    CollectionRules& rules = collections_[collection];
    rules.name = collection;
    rules.followed_by = source;
  }
  Rows rows =
      database.query("SELECT id, collection, terms, is_unique, state FROM record_indexes WHERE state != ? ORDER BY id",
                     IndexState::dropped);
  while (rows.next()) {
    const JsonText declared = JsonText::parse(rows.text(2));
    SortTerms terms;
    for (const JsonView term : declared.view().elements()) terms.push_back(SortTerm::parse(term.string()));
    CollectionRules& rules = collections_[rows.string(1)];
    rules.name = rows.string(1);
    rules.indexes.push_back(
        {rows.integer(0), with_id(terms), rows.integer(3) != 0, static_cast<IndexState>(rows.integer(4))});
  }
}

const CollectionRules& Catalog::rules(std::string_view collection) const {
  static const CollectionRules none;
  const auto found = collections_.find(collection);
  return found == collections_.end() ? none : found->second;
}

// A revision is random, so it names one content in every snapshot and database, even after a rollback.
void revise_catalog(Database& database) {
  write_counter(database, "catalog_revision", database.integer("SELECT random() | 1").value());
}

void save_collection(Transaction& transaction, const std::string& name, const CollectionSettings* settings,
                     bool from_file) {
  Database& database = transaction.database();
  const auto catalog = Catalog::of(database);
  const std::vector<RecordIndex>& existing = catalog->rules(name).indexes;
  const CollectionSettings wanted = settings != nullptr ? *settings : CollectionSettings();
  for (const RecordIndex& index : existing) {
    const bool is_wanted =
        std::ranges::any_of(index.is_unique ? wanted.unique : wanted.indexes,
                            [&](const SortTerms& terms) { return index.is(terms, index.is_unique); });
    if (!is_wanted) set_index_state(transaction, index.id, IndexState::dropped);
    if (is_wanted && index.state == IndexState::trial) set_index_state(transaction, index.id, IndexState::ready);
  }
  for (const SortTerms& terms : wanted.indexes) {
    if (std::ranges::none_of(existing, [&](const RecordIndex& index) { return index.is(terms, false); })) {
      add_index(transaction, name, terms, false);
    }
  }
  set_expiring(transaction, name, wanted.expire_after.has_value());
  if (settings != nullptr) {
    database.run("INSERT OR REPLACE INTO collections VALUES (?, ?, ?)", name, from_file, wanted.to_json().text());
  } else {
    database.run("DELETE FROM collections WHERE name = ?", name);
  }
  revise_catalog(database);
}

void refresh_catalog(Database& database) {
  database.run("DELETE FROM record_indexes WHERE NOT json_valid(terms)");
  database.run("UPDATE record_indexes SET built_through = NULL WHERE state IN (?, ?)", IndexState::trial,
               IndexState::building);
  revise_catalog(database);
}

void add_lost_indexes(Database& database) {
  const auto catalog = Catalog::of(database);
  for (const auto& [name, rules] : catalog->all()) {
    for (const bool is_unique : {true, false}) {
      for (const SortTerms& terms : is_unique ? rules.settings.unique : rules.settings.indexes) {
        if (std::ranges::any_of(rules.indexes, [&](const RecordIndex& index) { return index.is(terms, is_unique); })) {
          continue;
        }
        insert_index(database, name, terms, is_unique, IndexState::building);
      }
    }
  }
}

RecordIndex add_index(Transaction& transaction, const std::string& collection, const SortTerms& terms, bool is_unique) {
  return insert_index(transaction.database(), collection, terms, is_unique,
                      is_unique ? IndexState::trial : IndexState::building);
}

void set_index_state(Transaction& transaction, std::int64_t index, IndexState state) {
  transaction.database().run("UPDATE record_indexes SET state = ? WHERE id = ?", state, index);
  revise_catalog(transaction.database());
}

}  // namespace outboxd
