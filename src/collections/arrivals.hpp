// A record that comes from another box keeps its times, so they do not tell when it came.
#pragma once

#include <string>

#include "store/tables/counters.hpp"
#include "store/transaction.hpp"

namespace outboxd {

/// Such records have come to the collection in this commit.
inline void note_arrival(Transaction& transaction, const std::string& collection) {
  write_counter(transaction.database(), "arrived/" + collection, number(transaction.last_seq()));
}

/// Whether any ever has.
inline bool has_arrivals(Database& database, const std::string& collection) {
  return read_counter(database, "arrived/" + collection) != 0;
}

}  // namespace outboxd
