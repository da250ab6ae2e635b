// Expiry in the database. Its words:
//   expiry    a collection's row of bookkeeping, which it has while it has `expire_after`
//   lifetime  when one of its records was last written
//   filing    giving new records their lifetimes, many in one commit, since each alone would cost two more pages
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "collections/catalog.hpp"

namespace outboxd {

struct StoredExpiry {
  std::int64_t id = 0;
  /// Empty once the collection no longer expires.
  std::optional<std::string> collection;
  /// How far the stored times of its lifetimes are ahead of box time.
  Duration shift{};
  /// The records past this rowid may lack a lifetime.
  std::int64_t filed_through = 0;
};

std::vector<StoredExpiry> load_expiries(Database& database);
std::optional<StoredExpiry> find_expiry(Database& database, std::string_view collection);
/// Begins or ends a collection's expiry. Does nothing if it is so already.
void set_expiring(Transaction& transaction, const std::string& collection, bool expires);

/// For each write of a record that expires, also one that changes nothing. `new_row` is the rowid of one that it made.
void begin_lifetime(Transaction& transaction, const CollectionRules& rules, const StoredExpiry& expiry,
                    std::string_view id, std::optional<std::int64_t> new_row);
/// Deletes a record of any collection, with its entries in the indexes and its lifetime.
void remove_record(Transaction& transaction, const CollectionRules& rules, const RecordKey& key, const Record& stored);

/// Whether enough records wait to be filed, or one that was last written before `oldest`.
bool is_filing_due(Database& database, const StoredExpiry& expiry, const BoxClock::Reading& time, Instant oldest);
/// Gives the next few records a lifetime by their `updated_at`. True if more are left.
bool file_lifetimes(Transaction& transaction, const StoredExpiry& expiry);
/// Empty if it has none yet.
std::optional<Instant> find_lifetime(Database& database, const StoredExpiry& expiry, std::string_view id);
std::int64_t checksum_of_lifetime(const StoredExpiry& expiry, std::string_view id, Instant began);
/// For a repair: as of the last commit, which no write of the record can have followed.
void begin_lifetime_afresh(Database& database, const StoredExpiry& expiry, std::string_view id);
void forget_lifetime(Database& database, const StoredExpiry& expiry, std::string_view id);
/// Removes a few lifetimes of an expiry that has ended, and the expiry with the last.
void clear_lifetimes(Transaction& transaction, const StoredExpiry& ended);

bool has_expired_records(Database& database, const CollectionRules& rules, const BoxClock::Reading& time);
/// Removes up to `count` of the records that have been due for `overdue`, oldest first, each with its entry for the
/// mirrors or its `deleted` event.
void expire_records(Transaction& transaction, const CollectionRules& rules, const StoredExpiry& expiry,
                    std::int64_t count, Duration overdue = {});

}  // namespace outboxd
