#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace outboxd {

bool is_utf8(std::string_view text);

/// True for C0 and C1 control characters and DEL.
bool has_control_character(std::string_view text);

/// At most `bytes_max` bytes from the start, cut between characters.
std::string_view clip(std::string_view text, std::size_t bytes_max);

/// Someone's text with `?` for each control character, so that it cannot start a line or steer a terminal.
std::string printable(std::string_view text);

/// Someone's text, quoted and cut short, to be named in a message.
std::string quote(std::string_view text);

std::string to_lower(std::string_view text);
std::string_view trim(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string_view>& parts, std::string_view separator);
void replace_all(std::string& text, std::string_view from, std::string_view to);

/// `1 event`, `2 events`
std::string counted(std::int64_t count, std::string_view one, std::string_view many = {});

/// A whole decimal number and nothing else.
std::optional<std::int64_t> parse_integer(std::string_view text);

/// Empty if a `%` is not followed by two hex digits.
std::optional<std::string> percent_decode(std::string_view text);
std::string percent_encode(std::string_view text);

/// Matches a pattern in which `*` stands for any run of characters.
bool matches_pattern(std::string_view pattern, std::string_view text);

}  // namespace outboxd
