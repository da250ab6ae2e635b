#pragma once

#include <string_view>

#include "base/text.hpp"

namespace outboxd {

/// Whether the type fits one of the patterns, which have commas between them.
inline bool is_among_types(std::string_view patterns, std::string_view type) {
  for (auto comma = patterns.find(','); comma != std::string_view::npos; comma = patterns.find(',')) {
    if (matches_pattern(patterns.substr(0, comma), type)) return true;
    patterns.remove_prefix(comma + 1);
  }
  return matches_pattern(patterns, type);
}

}  // namespace outboxd
