// An index has one entry for each record, under the record's key in the index's columns. An entry is only a hint:
// whoever follows one checks it against the record.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "collections/catalog.hpp"

namespace outboxd {

/// The part of a key that no other record may have. Empty if a value is missing or blank, or the index is not unique.
std::optional<std::string> unique_key(const RecordIndex& index, const RecordView& record);
/// The id of a record other than `id` that has this `unique_key`.
std::optional<std::string> find_holder(Database& database, const std::string& collection, const RecordIndex& index,
                                       const std::string& key, std::string_view id);
/// `holder` is empty where the caller may not learn it.
Problem not_unique(const RecordIndex& index, const std::string& holder);

/// Throws `not_unique` if writing `after` would break a rule, and `index_unavailable` if the rule's index cannot show
/// that it would not. `before` is null for a new record.
void check_unique(Database& database, const CollectionRules& rules, const RecordView* before, const RecordView& after,
                  bool may_tell);
/// Either is null where there is no record.
void update_entries(Transaction& transaction, const CollectionRules& rules, const RecordView* before,
                    const RecordView* after);

/// Does nothing if the entry is there.
void add_entry(Database& database, const RecordIndex& index, std::string_view key, std::string_view id);
/// For a database whose entries are made afresh.
void enter_record(Database& database, const CollectionRules& rules, const RecordView& record);

/// Visits the records whose keys lie in the span, until `visit` returns false. It gets null for a stale entry.
void scan_index(Database& database, const std::string& collection, const RecordIndex& index, const KeySpan& span,
                bool backward, const std::function<bool(std::string_view key, Record* record)>& visit);

/// How many entries its build has made.
std::int64_t records_built(Database& database, const RecordIndex& index);

std::optional<std::int64_t> find_dropped_index(Database& database);
/// Removes a few of its entries, and the index with the last.
void clear_some(Transaction& transaction, std::int64_t dropped_index);

}  // namespace outboxd
