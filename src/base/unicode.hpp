#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace outboxd {

struct Character {
  char32_t code;
  std::size_t bytes;
};

/// The first character of a text that is not empty. A byte that starts none is U+FFFD.
Character first_character(std::string_view text);
void append_character(std::string& text, char32_t code);

bool is_ascii(std::string_view text);
/// Also true for a mark that belongs to a letter.
bool is_letter(char32_t code);
bool is_currency_sign(char32_t code);

/// The same for all ways of writing one name: in any letter case and width, with composed or separate accents, and
/// with any white space around and between its words. For comparing only.
std::string fold_name(std::string_view name);

}  // namespace outboxd
