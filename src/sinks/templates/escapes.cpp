#include "sinks/templates/escapes.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace outboxd {
namespace {

/// `text` with each character that `is_unfit` picks replaced by what `stand_in` makes of it.
template <typename Test, typename StandIn>
std::string replacing(std::string_view text, Test is_unfit, StandIn stand_in) {
  std::string result;
  while (!text.empty()) {
    std::size_t size = 1;
    while (size < text.size() && (static_cast<unsigned char>(text[size]) & 0xC0) == 0x80) ++size;
    const std::string_view character = text.substr(0, size);
    if (is_unfit(character)) {
      result += stand_in(character);
    } else {
      result += character;
    }
    text.remove_prefix(size);
  }
  return result;
}

std::string in_hex(std::string_view character) {
  std::string result;
  for (const unsigned char byte : character) result += fmt::format("%{:02X}", byte);
  return result;
}

bool is_one_of(std::string_view character, std::string_view marks) {
  return marks.find(character.front()) != std::string_view::npos;
}

/// U+FDD0 to U+FDEF, and the last two of each plane.
bool is_noncharacter(std::string_view character) {
  if (character >= "\uFDD0" && character <= "\uFDEF") return true;
  const bool ends_a_row = character.ends_with("\xBF\xBE") || character.ends_with("\xBF\xBF");
  return ends_a_row && character.size() >= 3 && (character[character.size() - 3] & 0x0F) == 0x0F;
}

/// Topics that start with $ are a broker's own.
std::string without_leading_dollar(std::string name) {
  if (name.starts_with('$')) name.replace(0, 1, "%24");
  return name;
}

}  // namespace

std::string as_text(std::string_view value, Tag /*tag*/) { return std::string(value); }

std::string as_html(std::string_view value, Tag tag) {
  if (tag.raw) return std::string(value);
  std::string escaped;
  for (const char byte : value) {
    switch (byte) {
      case '&': escaped += "&amp;"; break;
      case '<': escaped += "&lt;"; break;
      case '>': escaped += "&gt;"; break;
      case '"': escaped += "&quot;"; break;
      // Not every mail program knows &apos;, which HTML 4 lacks.
      case '\'': escaped += "&#39;"; break;
      default: escaped += byte;
    }
  }
  return escaped;
}

std::string as_form_value(std::string_view value, Tag /*tag*/) { return percent_encode(value); }

std::string as_path_segment(std::string_view value, Tag tag) {
  if (value.empty() || value == "." || value == "..") {
    throw RenderError(fmt::format("{{{{{}}}}} is {} for this event, and cannot stand in the URL's path", tag.name,
                                  value.empty() ? "empty" : quote(value)));
  }
  return percent_encode(value);
}

std::string as_header_value(std::string_view value, Tag /*tag*/) {
  return replacing(value, has_control_character, [](std::string_view /*character*/) { return " "; });
}

std::string as_mqtt_level(std::string_view value, Tag /*tag*/) {
  const auto is_unfit = [](std::string_view character) {
    return is_one_of(character, "/+#%") || has_control_character(character) || is_noncharacter(character);
  };
  return without_leading_dollar(replacing(value, is_unfit, in_hex));
}

std::string as_nats_token(std::string_view value, Tag tag) {
  if (value.empty()) return "_";
  const bool keeps_dots = tag.name == "type" && std::ranges::none_of(split(value, '.'), &std::string_view::empty);
  const auto is_unfit = [&](std::string_view character) {
    return is_one_of(character, keeps_dots ? "*>% " : ".*>% ") || has_control_character(character);
  };
  return without_leading_dollar(replacing(value, is_unfit, in_hex));
}

}  // namespace outboxd
