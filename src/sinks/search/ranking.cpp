#include "sinks/search/ranking.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/problem.hpp"
#include "base/text.hpp"
#include "sinks/search/query.hpp"
#include "sinks/search/reindex.hpp"
#include "sinks/search/tokens.hpp"

namespace outboxd {
namespace {

constexpr std::int64_t window_size = 5000;
constexpr std::size_t longer_words_max = 64;

/// ?6 is set in the first tier, where a value with the query's very punctuation and accents goes before the others.
std::string matches_in(std::string_view table) {
  return fmt::format(R"(
    SELECT number, fit({0}, ?7) + CASE WHEN ?6 IS NULL THEN 0
                                       ELSE (instr(char(10) || lower(documents.text) || char(10), ?6) > 0) << 40 END
    FROM {0} CROSS JOIN documents ON number = {0}.rowid
    WHERE {0} MATCH ?1 AND {0}.rowid BETWEEN ?2 AND ?3 AND destination = ?4 AND (?5 IS NULL OR instr(?5, '/' || collection || '/'))
    ORDER BY {0}.rowid DESC)",
                     table);
}

/// Empty for all.
std::optional<std::vector<std::string>> collections_of(const SearchQuery& query) {
  if (!query.collection) return query.readable;
  const bool is_readable = !query.readable || std::ranges::count(*query.readable, *query.collection) > 0;
  return std::vector(is_readable ? 1 : 0, *query.collection);
}

struct Match {
  std::int64_t score;
  std::int64_t number;

  bool operator<(const Match& other) const {
    return score != other.score ? score > other.score : number < other.number;
  }
};

class Search {
 public:
  Search(Database& database, DestinationId destination, const SearchQuery& request)
      : database_(database),
        destination_(destination),
        request_(request),
        collections_(collections_of(request)),
        is_reindexing_(is_reindexing(database)),
        query_(request.text, is_reindexing_) {}

  std::vector<SearchHit> hits_after(const std::optional<HitPlace>& after) {
    std::vector<SearchHit> hits;
    if (query_.is_empty() || (collections_ && collections_->empty())) return hits;
    HitPlace place = after.value_or(HitPlace{.ranks_equals = !is_reindexing_});
    while (place.tier != HitPlace::Tier::end) {
      const std::vector<Match> matches = read_window(place);
      for (auto match = std::upper_bound(matches.begin(), matches.end(), Match{place.score, place.number});
           match != matches.end(); ++match) {
        place.score = match->score;
        place.number = match->number;
        Rows row = database_.query("SELECT collection, id FROM documents WHERE number = ?1", match->number);
        if (row.next()) hits.push_back({{row.string(0), row.string(1)}, place.text()});
        if (std::ssize(hits) >= request_.limit) return hits;
      }
      const std::int64_t bottom = place.bottom.value_or(0);
      place = bottom > 0 ? HitPlace{place.ranks_equals, place.tier, bottom - 1}
                         : HitPlace{place.ranks_equals, HitPlace::Tier{static_cast<int>(place.tier) + 1}};
    }
    return hits;
  }

 private:
  /// Best first. Chooses the window if the place has none.
  std::vector<Match> read_window(HitPlace& place) {
    static const std::string current = matches_in("words");
    static const std::string old = matches_in("old_words");
    std::string expression = expression_for(place);
    if (expression.empty()) return {};
    std::optional<std::string> names;
    std::vector<std::string> tokens;
    if (collections_) {
      names = fmt::format("/{}/", fmt::join(*collections_, "/"));
      if (!is_reindexing_) std::ranges::transform(*collections_, std::back_inserter(tokens), collection_token);
    }
    if (!tokens.empty()) expression = fmt::format(R"x(("{}") AND ({}))x", fmt::join(tokens, R"(" OR ")"), expression);
    std::optional<std::string> very_value;
    if (place.tier == HitPlace::Tier::equal_value) {
      very_value = value_separator + to_lower(trim(request_.text)) + value_separator;
    }

    std::vector<Match> matches;
    Rows rows = database_.query((is_reindexing_ ? old : current).c_str(), expression, place.bottom.value_or(0),
                                place.top, destination_, names, very_value, tokens.size());
    while ((place.bottom || std::ssize(matches) < window_size) && rows.next()) {
      matches.push_back({rows.integer(1), rows.integer(0)});
    }
    if (!place.bottom && !matches.empty()) {
      place.top = matches.front().number;
      place.bottom = std::ssize(matches) < window_size ? 0 : matches.back().number;
    }
    std::sort(matches.begin(), matches.end());
    return matches;
  }

  /// Empty where the tier can hold nothing.
  std::string expression_for(const HitPlace& place) {
    if (place.tier == HitPlace::Tier::equal_value) {
      return place.ranks_equals ? fmt::format("{} AND {}", query_.equal_value(), query_.all_terms()) : "";
    }
    if (place.tier == HitPlace::Tier::all_words) {
      return place.ranks_equals ? fmt::format("({}) NOT {}", query_.all_terms(), query_.equal_value())
                                : query_.all_terms();
    }
    const auto word = query_.last_word();
    if (!word) return {};
    const auto longer = is_reindexing_ ? std::nullopt : tokens_that_extend(*word);
    return longer && longer->empty() ? "" : query_.all_terms_unfinished(longer);
  }

  /// Empty if there are many. FTS5's own search by prefix reads every match before it gives the first.
  std::optional<std::vector<std::string>> tokens_that_extend(const std::string& word) {
    std::vector<std::string> tokens;
    for (std::string from = word + ' '; tokens.size() <= longer_words_max;) {
      std::string token;
      if (Rows row = database_.query("SELECT term FROM tokens WHERE term >= ?1 LIMIT 1", from); row.next()) {
        token = row.string(0);
      }
      if (!token.starts_with(word)) return tokens;
      from = token + ' ';
      if (token != lone_word_token(word)) tokens.push_back(std::move(token));
    }
    return std::nullopt;
  }

  Database& database_;
  DestinationId destination_;
  const SearchQuery& request_;
  std::optional<std::vector<std::string>> collections_;
  bool is_reindexing_;
  Query query_;
};

}  // namespace

std::string HitPlace::text() const {
  return fmt::format("{:d} {} {} {} {} {}", ranks_equals, static_cast<int>(tier), top, bottom.value_or(0), score,
                     number);
}

HitPlace HitPlace::parse(std::string_view text) {
  std::vector<std::int64_t> parts;
  for (const std::string_view part : split(text, ' ')) parts.push_back(parse_integer(part).value_or(-1));
  if (parts.size() != 6 || std::ranges::min(parts) < 0 || parts[1] >= static_cast<int>(Tier::end)) {
    throw Problem(code::invalid_parameter, "The parameter cursor is not one that this list gave");
  }
  return {parts[0] != 0, static_cast<Tier>(parts[1]), parts[2], parts[3], parts[4], parts[5]};
}

std::vector<SearchHit> find_hits(Database& database, DestinationId destination, const SearchQuery& query,
                                 const std::optional<HitPlace>& after) {
  return Search(database, destination, query).hits_after(after);
}

}  // namespace outboxd
