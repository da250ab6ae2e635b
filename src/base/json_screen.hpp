#pragma once

#include <string_view>

namespace outboxd {

/// Whether `JsonText::parse` is sure to find no fault in the text. It is much quicker, and says neither what
/// is wrong nor that anything is: it also turns down a byte order mark, and numbers that could be out of range.
bool is_plainly_valid_json(std::string_view text, int levels_max);

}  // namespace outboxd
