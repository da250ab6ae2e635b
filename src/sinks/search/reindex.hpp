#pragma once

#include <optional>

#include "sqlite/database.hpp"

// Words of another version are made again from the documents' texts, a few at a time. Meanwhile the table `old_words`
// answers searches and takes new documents. Nothing can be taken out of it, so a document that changes gets a new
// number, and what is left under the old one matches no document. All but the last work within the caller's
// transaction.

namespace outboxd {

struct Reindexing {
  /// The documents up to this number are in `words` already.
  std::int64_t done;
  /// The highest that `old_words` has seen.
  std::int64_t last_number;
};

std::optional<Reindexing> find_reindexing(Database& database);
inline bool is_reindexing(Database& database) { return find_reindexing(database).has_value(); }

/// Makes the tables for words. Any that are there already are set aside, and a reindexing begins.
void make_word_tables(Database& database);

/// Does a bounded part of the reindexing. False if there is none.
bool continue_reindexing(Database& database);

/// Gives the space back once nearly all documents have left, when that is little work. Outside any transaction.
void shrink_if_nearly_empty(Database& database);

}  // namespace outboxd
