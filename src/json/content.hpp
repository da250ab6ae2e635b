#pragma once

#include <string>
#include <string_view>

#include "json/view.hpp"

namespace outboxd {

/// What `JsonView::string` gives, without a copy. It lies in `scratch` only if the string has an escape.
inline std::string_view content_of(JsonView value, std::string& scratch) {
  const std::string_view text = value.text();
  if (!text.starts_with('"')) return text;
  if (text.find('\\') == std::string_view::npos) return text.substr(1, text.size() - 2);
  return scratch = decode_json_string(text);
}

/// Null or empty text, which is what a blank cell becomes.
inline bool is_blank(JsonView value) { return value.text() == "null" || value.text() == R"("")"; }

}  // namespace outboxd
