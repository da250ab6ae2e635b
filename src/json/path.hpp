// What a dotted path means, for filters, sorts, totals, indexes, counters, exports and templates alike.
#pragma once

#include <optional>
#include <string_view>

#include "json/view.hpp"

namespace outboxd {

/// An object's member, or a list's element by its number.
std::optional<JsonView> step_into(JsonView parent, std::string_view name);

/// Finds the member of that very name, and else goes down a level at a dot: the first one that leads to a value.
/// `step` does what `step_into` does.
template <typename Step>
std::optional<JsonView> follow_path(JsonView from, std::string_view path, const Step& step) {
  // Each dot that is tried reads `from` again.
  constexpr int dots_tried_max = 16;
  if (!from.is(JsonType::object) && !from.is(JsonType::array)) return std::nullopt;
  if (const auto value = step(from, path)) return value;
  std::size_t dot = path.find('.');
  for (int tried = 0; dot != std::string_view::npos && tried < dots_tried_max; ++tried, dot = path.find('.', dot + 1)) {
    const auto child = step(from, path.substr(0, dot));
    if (const auto value = child ? follow_path(*child, path.substr(dot + 1), step) : std::nullopt) return value;
  }
  return std::nullopt;
}

}  // namespace outboxd
