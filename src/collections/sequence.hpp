// The ids `0000000001`, `0000000002`, … of a collection. Its counter commits with the record, and outlives the
// settings.
#pragma once

#include <optional>
#include <string>

#include "store/transaction.hpp"

namespace outboxd {

std::string sequence_id(std::int64_t number);
/// The number that an id stands for, with or without its leading zeros, if a sequence could give it.
std::optional<std::int64_t> number_of_id(std::string_view id);

/// Where the search for a free id starts.
std::int64_t next_in_sequence(Database& database, const std::string& collection);
void set_next_in_sequence(Transaction& transaction, const std::string& collection, std::int64_t number);
/// Moves it past that number, unless it is there already.
void pass_in_sequence(Transaction& transaction, const std::string& collection, std::int64_t number);

/// The first number from there on whose id no record has. It may lie past `limits::sequence_max`.
std::int64_t first_free_in_sequence(Database& database, const std::string& collection);

}  // namespace outboxd
