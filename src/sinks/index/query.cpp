#include "sinks/index/query.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "sinks/index/documents.hpp"

namespace outboxd {
namespace {

constexpr std::size_t snippet_bytes = 160;
constexpr std::size_t lead_in_bytes = 40;
constexpr std::size_t nowhere = std::string_view::npos;
constexpr std::string_view gaps = " \n";

}  // namespace

Query::Query(std::string_view text, const Words& words) : words_(words) {
  // A term is a word, or a run of unspaced characters, which must then be found side by side. Words hold no quotes.
  std::vector<std::string> terms;
  std::size_t run_end = nowhere;
  words.split(text, [&](const Word& word) {
    if (!word.unspaced || word.begin != run_end) terms.emplace_back();
    terms.back() += text.substr(word.begin, word.end - word.begin);
    run_end = word.unspaced ? word.end : nowhere;
    last_ = word.folded;
    if (std::ranges::find(wanted_, last_) == wanted_.end()) wanted_.push_back(last_);
    return true;
  });
  if (terms.empty()) return;

  for (const std::string& term : std::set(terms.begin(), terms.end() - 1)) {
    expression_ += fmt::format(R"("{}" AND )", term);
  }
  // The other choices find nothing more. They add to the score of the finished word, and of the words in this order.
  expression_ += fmt::format(R"(("{0}"* OR "{0}")", terms.back());
  if (terms.size() > 1) expression_ += fmt::format(R"( OR "{}"*)", fmt::join(terms, " "));
  expression_ += ')';
}

std::size_t Query::best_place(std::string_view text) const {
  std::vector<std::size_t> seen_at(wanted_.size(), nowhere);
  std::size_t best = 0;
  std::size_t best_count = 0;
  words_.split(text, [&](const Word& word) {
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
