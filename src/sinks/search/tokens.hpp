#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "sqlite/database.hpp"

// What FTS5 holds for a document. Besides its words, there are tokens by which a whole value and a collection are
// looked up at once, however common their words are. No word can be mistaken for one of them.

namespace outboxd {

/// Stands between two values in a document's text.
inline constexpr char value_separator = '\n';

/// Takes the place of a word that is a whole value.
std::string lone_word_token(std::string_view word);

/// Makes the token for a value of several words.
class ValueDigest {
 public:
  void add(std::string_view word);
  std::string token() const;

 private:
  std::uint64_t hash_ = 0xCBF29CE484222325;
};

std::string collection_token(std::string_view collection);

/// What FTS5 is given for a document.
std::string indexed_text(std::string_view text, std::string_view collection);

/// Gives the connection the tokenizer `outboxd`, which takes a query's tokens as they are, with spaces between them,
/// and the function `fit(TABLE, N)`, which scores a match by all but the query's first N phrases. Higher is better.
/// The score depends on no other document, so that the order of two stays the same whatever else changes.
void install_tokens(Database& database);

}  // namespace outboxd
