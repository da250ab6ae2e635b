#include "collections/index_entries.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "collections/key_changes.hpp"
#include "json/content.hpp"
#include "store/tables/records.hpp"

namespace outboxd {
namespace {

/// Neighbours share their pages, so removing entries is much less work than making them.
constexpr int step_removals_max = 1000;

/// Whether an entry that a search of `index` has ended beside is as it was written. `writing` is a record's id.
bool is_sound_neighbour(Database& database, const std::string& collection, const RecordIndex& index, const Rows& entry,
                        std::string_view writing) {
  // One bit makes text of it, which has the same bytes and another place in the order.
  if (entry.row().at(1).type != SqlValue::Type::blob) return false;
  const bool is_of_index = entry.integer(0) == index.id;
  const auto record = find_record_to_replace(database, {collection, entry.string(2)});
  if (!record) return !is_of_index;
  if (is_damaged(*record)) return !is_of_index || record->id == writing;
  const std::string key = joined_key(index.columns, RecordView::of(*record));
  if (is_of_index) return key == entry.text(1);
  // It is the next index's, unless the damage is in its index's id.
  return database.integer("SELECT 1 FROM index_entries WHERE index_id = ? AND key = ?", index.id, Blob{key})
      .has_value();
}

/// A damaged entry hides its own record or leads the search astray. Either way the search ends beside it.
bool is_sound_around(Database& database, const std::string& collection, const RecordIndex& index,
                     const std::string& key, std::string_view writing) {
  for (const char* neighbour :
       {"SELECT * FROM index_entries WHERE (index_id, key) < (?, ?) ORDER BY index_id DESC, key DESC LIMIT 1",
        "SELECT * FROM index_entries WHERE (index_id, key) >= (?, ?) ORDER BY index_id, key LIMIT 1"}) {
    Rows entry = database.query(neighbour, index.id, Blob{key});
    if (entry.next() && !is_sound_neighbour(database, collection, index, entry, writing)) return false;
  }
  return true;
}

/// Throws unless finding no holder of the key proves that there is none.
void demand_proof(Database& database, const std::string& collection, const RecordIndex& index, const std::string& key,
                  std::string_view writing) {
  // The trial itself finds the duplicates that get in meanwhile.
  if (index.state == IndexState::trial) return;
  if (index.state == IndexState::ready) {
    if (is_sound_around(database, collection, index, key, writing)) return;
    database.report_damage(fmt::format("A unique index of {} does not agree with the records", collection));
  }
  throw Problem(code::index_unavailable,
                fmt::format("A unique rule of {} cannot be checked while its index is being repaired", collection),
                "Nothing was written. Try again shortly.");
}

}  // namespace

std::optional<std::string> unique_key(const RecordIndex& index, const RecordView& record) {
  if (!index.is_unique) return std::nullopt;
  std::string scratch;
  for (const SortTerm& term : index.terms()) {
    const auto value = term.field.value_in(record, scratch);
    if (!value || is_blank(*value)) return std::nullopt;
  }
  return joined_key(index.terms(), record);
}

std::optional<std::string> find_holder(Database& database, const std::string& collection, const RecordIndex& index,
                                       const std::string& key, std::string_view id) {
  std::optional<std::string> holder;
  scan_index(database, collection, index, {key, past_prefix(key)}, false, [&](std::string_view, const Record* record) {
    if (record != nullptr && record->id != id) holder = record->id;
    return !holder;
  });
  return holder;
}

Problem not_unique(const RecordIndex& index, const std::string& holder) {
  std::vector<std::string_view> names;
  for (const SortTerm& term : index.terms()) names.emplace_back(term.field.text());
  Problem problem(code::not_unique,
                  fmt::format("{} must be unique, and {} has the same", printable(join(names, " with ")),
                              holder.empty() ? "another record" : holder));
  problem.field = names.front();
  return problem;
}

void check_unique(Database& database, const CollectionRules& rules, const RecordView* before, const RecordView& after,
                  bool may_tell) {
  for (const RecordIndex& index : rules.indexes) {
    const auto key = unique_key(index, after);
    if (!key || (before != nullptr && key == unique_key(index, *before))) continue;
    if (const auto holder = find_holder(database, rules.name, index, *key, after.id)) {
      throw not_unique(index, may_tell ? RecordKey{rules.name, *holder}.subject() : "");
    }
    demand_proof(database, rules.name, index, *key, after.id);
  }
}

void add_entry(Database& database, const RecordIndex& index, std::string_view key, std::string_view id) {
  database.run("INSERT OR IGNORE INTO index_entries VALUES (?, ?, ?)", index.id, Blob{key}, id);
}

void update_entries(Transaction& transaction, const CollectionRules& rules, const RecordView* before,
                    const RecordView* after) {
  Database& database = transaction.database();
  for (const RecordIndex& index : rules.indexes) {
    const std::string old_key = before != nullptr ? joined_key(index.columns, *before) : "";
    const std::string new_key = after != nullptr ? joined_key(index.columns, *after) : "";
    if (old_key == new_key) continue;
    if (index.state != IndexState::ready) KeyChanges::note(database, index.id, (after != nullptr ? after : before)->id);
    if (before != nullptr)
      database.run("DELETE FROM index_entries WHERE index_id = ? AND key = ?", index.id, Blob{old_key});
    if (after != nullptr) add_entry(database, index, new_key, after->id);
  }
}

void enter_record(Database& database, const CollectionRules& rules, const RecordView& record) {
  for (const RecordIndex& index : rules.indexes)
    add_entry(database, index, joined_key(index.columns, record), record.id);
}

void scan_index(Database& database, const std::string& collection, const RecordIndex& index, const KeySpan& span,
                bool backward, const std::function<bool(std::string_view key, Record* record)>& visit) {
  Rows rows = database.query(
      backward
          ? "SELECT key, record_id FROM index_entries WHERE index_id = ? AND key >= ? AND key < ? ORDER BY key DESC"
          : "SELECT key, record_id FROM index_entries WHERE index_id = ? AND key >= ? AND key < ? ORDER BY key",
      index.id, Blob{span.from}, Blob{span.below});
  while (rows.next()) {
    auto record = find_sound_record(database, {collection, rows.string(1)});
    const bool is_current = record && joined_key(index.columns, RecordView::of(*record)) == rows.text(0);
    if (!visit(rows.text(0), is_current ? &*record : nullptr)) return;
  }
}

std::int64_t records_built(Database& database, const RecordIndex& index) {
  return database.integer("SELECT built FROM record_indexes WHERE id = ?", index.id).value_or(0);
}

std::optional<std::int64_t> find_dropped_index(Database& database) {
  return database.integer("SELECT id FROM record_indexes WHERE state = ?", IndexState::dropped);
}

void clear_some(Transaction& transaction, std::int64_t dropped_index) {
  Database& database = transaction.database();
  const auto removed = database.run(
      "DELETE FROM index_entries WHERE index_id = ?1 AND key IN (SELECT key FROM index_entries WHERE index_id = ?1 "
      "LIMIT ?2)",
      dropped_index, step_removals_max);
  if (removed < step_removals_max) database.run("DELETE FROM record_indexes WHERE id = ?", dropped_index);
}

}  // namespace outboxd
