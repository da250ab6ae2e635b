#pragma once

#include <string>
#include <string_view>

namespace outboxd {

/// The text, with an apostrophe before it if a spreadsheet might run it as a formula, or if it looks escaped already.
std::string escape_formula(std::string_view text);

/// Undoes `escape_formula`.
std::string_view unescape_formula(std::string_view cell);

}  // namespace outboxd
