#include "sinks/event_path.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace outboxd {

std::optional<std::string> event_path_fault(std::string_view path) {
  constexpr std::array<std::string_view, 9> roots{"id",      "seq",        "type",      "timestamp", "source",
                                                  "subject", "collection", "record_id", "data"};
  if (std::ranges::find(roots, split(path, '.').front()) != roots.end()) return std::nullopt;
  return "names " + quote(path) + ", which no event has; a record's fields are under data";
}

}  // namespace outboxd
