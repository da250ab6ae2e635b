// The catalog: each collection's settings, and the indexes that it really has.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/problem.hpp"
#include "collections/settings.hpp"
#include "store/transaction.hpp"

namespace outboxd {

/// Every write keeps up an index in any state but `dropped`, and only a `ready` one answers queries.
enum class IndexState {
  /// A unique one that is being built to find out whether it can be declared.
  trial,
  /// If it is unique, the writes that it would have to judge are refused meanwhile.
  building,
  ready,
  /// Its entries are still to be removed.
  dropped,
};

struct RecordIndex {
  std::int64_t id = 0;
  /// As declared, and then the record's id.
  SortTerms columns;
  bool is_unique = false;
  IndexState state = IndexState::building;

  std::span<const SortTerm> terms() const { return std::span(columns).first(columns.size() - 1); }
  bool is(const SortTerms& declared, bool unique) const { return is_unique == unique && columns == with_id(declared); }
};

struct CollectionRules {
  std::string name;
  /// False for a collection that has no settings.
  bool is_declared = false;
  bool from_file = false;
  CollectionSettings settings;
  /// Why the stored settings cannot be read. Until they are replaced, no record can be written.
  std::optional<Problem> flaw;
  /// All but the dropped.
  std::vector<RecordIndex> indexes;
  /// The source that follows it from another box, which makes it read-only. Empty for none.
  std::string followed_by;

  /// Throws `schema_violation`. Returns the work that it took, as `RecordSchema` counts it.
  std::int64_t check_schema(JsonView record) const;
  bool has_unique() const;
};

class Catalog {
 public:
  /// As of the connection's snapshot. It costs one look-up unless the catalog has changed.
  static std::shared_ptr<const Catalog> of(Database& database);

  /// Empty rules for a collection that has none.
  const CollectionRules& rules(std::string_view collection) const;
  const auto& all() const { return collections_; }

 private:
  void load(Database& database, const Catalog& earlier);

  std::int64_t revision_ = 0;
  std::map<std::string, CollectionRules, std::less<>> collections_;
};

/// Stores the settings, starts the indexes that are new and drops those that are gone. Each new one in `unique` must
/// have passed its trial. With null for `settings`, the collection has none from now on.
void save_collection(Transaction& transaction, const std::string& name, const CollectionSettings* settings,
                     bool from_file);

/// For the commit that changes anything that `Catalog` reads.
void revise_catalog(Database& database);
/// After a repair, which may have changed its tables and the records. Builds that are under way begin again.
void refresh_catalog(Database& database);
/// Starts the indexes that the settings name, but that damage has taken.
void add_lost_indexes(Database& database);

RecordIndex add_index(Transaction& transaction, const std::string& collection, const SortTerms& terms, bool is_unique);
void set_index_state(Transaction& transaction, std::int64_t index, IndexState state);

}  // namespace outboxd
