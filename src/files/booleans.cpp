#include "base/text.hpp"
#include "files/readings.hpp"

namespace outboxd {

std::optional<bool> read_boolean(std::string_view text) {
  const std::string word = to_lower(text);
  // A spreadsheet saves its own truth values in its user's language.
  for (const char* yes : {"true", "yes", "1", "wahr", "vrai", "verdadero", "vero", "verdadeiro", "waar"}) {
    if (word == yes) return true;
  }
  for (const char* no : {"false", "no", "0", "falsch", "faux", "falso", "onwaar"}) {
    if (word == no) return false;
  }
  return std::nullopt;
}

}  // namespace outboxd
