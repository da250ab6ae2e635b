#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace outboxd {

struct Word {
  /// The same for all ordinary ways of writing it. Valid during the visit.
  std::string_view folded;
  /// Where it lies in the text, in bytes.
  std::size_t begin;
  std::size_t end;
  /// One character of a script that is written without spaces, such as Chinese.
  bool unspaced = false;
  /// It is unspaced, and comes straight after another such.
  bool continues_run = false;
};

/// Visits the words of UTF-8 text, until `visit` returns false.
void split_words(std::string_view text, const std::function<bool(const Word&)>& visit);

/// Changes whenever `split_words` may, as with a new version of Unicode. An index of another version must be reindexed,
/// because a document is taken out of FTS5 by naming its words again.
std::int64_t words_version();

}  // namespace outboxd
