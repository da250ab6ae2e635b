#include "sinks/search/query.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "sinks/search/tokens.hpp"
#include "sinks/search/words.hpp"

namespace outboxd {
namespace {

constexpr std::size_t snippet_bytes = 160;
constexpr std::size_t lead_in_bytes = 40;
constexpr std::size_t nowhere = std::string_view::npos;
constexpr std::string_view gaps = " \n";

}  // namespace

Query::Query(std::string_view text, bool also_as_typed) : also_as_typed_(also_as_typed) {
  ValueDigest digest;
  std::size_t words = 0;
  split_words(text, [&](const Word& word) {
    if (!word.continues_run || terms_.empty()) terms_.push_back({.unspaced = word.unspaced});
    Term& term = terms_.back();
    const std::string_view gap = term.folded.empty() ? "" : " ";
    term.folded.append(gap).append(word.folded);
    term.typed.append(gap).append(to_lower(text.substr(word.begin, word.end - word.begin)));
    digest.add(word.folded);
    ++words;
    last_ = word.folded;
    if (std::ranges::find(wanted_, last_) == wanted_.end()) wanted_.push_back(last_);
    return true;
  });
  value_token_ = words == 1 ? lone_word_token(last_) : digest.token();
}

std::string Query::choices_for(const Term& term) const {
  std::string choices = fmt::format(R"x(("{}")x", term.folded);
  if (term.folded.find(' ') == nowhere) choices += fmt::format(R"( OR "{}")", lone_word_token(term.folded));
  if (also_as_typed_ && term.typed != term.folded) choices += fmt::format(R"( OR "{}")", term.typed);
  return choices + ')';
}

std::string Query::all_but_last() const {
  std::string expression;
  for (auto term = terms_.begin(); term + 1 != terms_.end(); ++term) {
    const bool is_repeat = std::ranges::find(terms_, term->folded, &Term::folded) != term;
    if (!is_repeat) expression += choices_for(*term) + " AND ";
  }
  return expression;
}

std::string Query::equal_value() const { return fmt::format(R"("{}")", value_token_); }

std::string Query::all_terms() const { return all_but_last() + choices_for(terms_.back()); }

std::optional<std::string> Query::last_word() const {
  return terms_.back().unspaced ? std::nullopt : std::optional(last_);
}

std::string Query::all_terms_unfinished(const std::optional<std::vector<std::string>>& longer) const {
  const std::string begun =
      longer ? fmt::format(R"x(("{}"))x", fmt::join(*longer, R"(" OR ")")) : fmt::format(R"("{}"*)", last_);
  return fmt::format("({}{}) NOT {}", all_but_last(), begun, choices_for(terms_.back()));
}

std::size_t Query::best_place(std::string_view text) const {
  std::vector<std::size_t> seen_at(wanted_.size(), nowhere);
  std::size_t best = 0;
  std::size_t best_count = 0;
  split_words(text, [&](const Word& word) {
    auto found = std::ranges::find(wanted_, word.folded);
    if (found == wanted_.end() && word.folded.starts_with(last_)) found = std::ranges::find(wanted_, last_);
    if (found == wanted_.end()) return true;
    seen_at[found - wanted_.begin()] = word.begin;

    std::size_t count = 0;
    std::size_t first = word.begin;
    for (const std::size_t place : seen_at) {
      if (place == nowhere || (place != word.begin && word.end - place > snippet_bytes - lead_in_bytes)) continue;
      ++count;
      first = std::min(first, place);
    }
    if (count > best_count) {
      best = first;
      best_count = count;
    }
    return best_count < wanted_.size();
  });
  return best;
}

std::string Query::snippet(std::string_view text) const {
  const std::size_t place = text.size() <= snippet_bytes ? 0 : best_place(text);
  std::size_t begin = 0;
  if (place > lead_in_bytes) {
    const std::size_t gap = text.substr(0, place).find_first_of(gaps, place - lead_in_bytes);
    begin = gap == nowhere ? place : gap + 1;
  }
  std::string_view part = clip(text.substr(begin), snippet_bytes);
  const bool cut_short = begin + part.size() < text.size();
  if (const std::size_t gap = part.find_last_of(gaps); cut_short && gap != nowhere && begin + gap > place) {
    part = part.substr(0, gap);
  }
  std::string line = fmt::format("{}{}{}", begin > 0 ? "…" : "", part, cut_short ? "…" : "");
  replace_all(line, {&value_separator, 1}, " · ");
  return line;
}

}  // namespace outboxd
