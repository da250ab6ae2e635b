#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace outboxd {

/// What someone typed into a search box. Nothing in it is syntax. It is made of terms: words, and runs of unspaced
/// characters, which must be found side by side. The expressions are for FTS5's MATCH.
class Query {
 public:
  /// With `also_as_typed`, terms are looked for unfolded too, as an index of another version may hold them.
  explicit Query(std::string_view text, bool also_as_typed = false);

  bool is_empty() const { return terms_.empty(); }

  /// One phrase, which matches a value that is the query and no more.
  std::string equal_value() const;
  /// Every term, with the last one finished.
  std::string all_terms() const;
  /// The last word, unless it cannot be the start of another.
  std::optional<std::string> last_word() const;
  /// Every term, with the last word only as the start of a longer one. `longer` lists those tokens, if they are few.
  std::string all_terms_unfinished(const std::optional<std::vector<std::string>>& longer) const;

  /// The part of a document's text that holds the most of the words, on one line.
  std::string snippet(std::string_view text) const;

 private:
  struct Term {
    /// Tokens with spaces between them. They hold no quotes.
    std::string folded;
    std::string typed;
    bool unspaced = false;
  };

  std::string choices_for(const Term& term) const;
  std::string all_but_last() const;
  std::size_t best_place(std::string_view text) const;

  bool also_as_typed_;
  std::vector<Term> terms_;
  std::string value_token_;
  /// Folded, each once.
  std::vector<std::string> wanted_;
  std::string last_;
};

}  // namespace outboxd
