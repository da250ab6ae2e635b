#pragma once

#include <string>
#include <vector>

#include "sinks/index/words.hpp"

namespace outboxd {

/// What someone typed into a search box. Nothing in it is syntax.
class Query {
 public:
  /// `words` must outlive it.
  Query(std::string_view text, const Words& words);

  /// For FTS5's MATCH: every word is needed, and the last may be unfinished. Empty if there is no word.
  const std::string& expression() const { return expression_; }

  /// The part of a document's text that holds the most of the words, on one line.
  std::string snippet(std::string_view text) const;

 private:
  std::size_t best_place(std::string_view text) const;

  const Words& words_;
  std::string expression_;
  /// Folded, each once.
  std::vector<std::string> wanted_;
  std::string last_;
};

}  // namespace outboxd
