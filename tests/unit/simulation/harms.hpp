// What a failing disk does to a file. Each returns what it did, in words.
#pragma once

#include <string>

#include "unit/simulation/dice.hpp"

namespace outboxd::test {

/// Flips a bit, zeroes or tears a block, cuts the file short, or removes it.
std::string harm_file(Dice& dice, const std::string& path);

/// Flips a bit in a row or zeroes a page, of a table or an index that is drawn first, so that a small one is hit as
/// often as a large one. The database's log must be empty. Returns empty if its pages cannot be listed.
std::string harm_table(Dice& dice, const std::string& path);

/// The same for one of the high bits of a counter's value, which decide most.
std::string harm_counter(Dice& dice, const std::string& path);
/// The same for a key in the index of a unique rule.
std::string harm_unique_key(Dice& dice, const std::string& path);

}  // namespace outboxd::test
