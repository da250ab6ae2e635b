#include <algorithm>

#include "base/text.hpp"
#include "base/unicode.hpp"
#include "files/readings.hpp"

namespace outboxd {
namespace {

constexpr std::string_view digits = "0123456789";

bool is_digits(std::string_view text) { return !text.empty() && text.find_first_not_of(digits) == std::string::npos; }

/// The ASCII that a character stands for in a number, or zero. Unicode's own folding would make 102 of `10²`.
char plain_form(char32_t code) {
  if (code < 0x80) return static_cast<char>(code);
  if (code >= U'！' && code <= U'～') return static_cast<char>(code - U'！' + '!');
  for (const char32_t zero : {U'\u0660', U'\u06F0', U'\u0966', U'\u09E6', U'\u0E50'}) {
    if (code >= zero && code <= zero + 9) return static_cast<char>(code - zero + '0');
  }
  if (code == U'\u00A0' || code == U'\u2009' || code == U'\u202F' || code == U'\u3000') return ' ';
  if (code == U'−' || code == U'–') return '-';
  return code == U'’' ? '\'' : '\0';
}

/// A number's parts, with the digits and their marks still as written.
struct Written {
  std::string body;
  std::string currency;
  bool is_negative = false;
};

std::optional<Written> take_apart(std::string_view text) {
  constexpr char currency_place = '$';
  Written written;
  std::string plain;
  while (!text.empty()) {
    const auto [code, bytes] = first_character(text);
    const bool is_currency = (code == '$' || code >= 0x80) && is_currency_sign(code);
    if (is_currency && !written.currency.empty()) return std::nullopt;
    if (is_currency) written.currency = text.substr(0, bytes);
    plain += is_currency ? currency_place : plain_form(code);
    text.remove_prefix(bytes);
  }

  const auto begin = plain.find_first_not_of(" $(+-");
  if (begin == std::string::npos) return std::nullopt;
  const auto end = plain.find_last_not_of(" $)-") + 1;
  if (end <= begin) return std::nullopt;
  std::string signs = plain.substr(0, begin) + '#' + plain.substr(end);
  std::erase_if(signs, [](char byte) { return byte == ' ' || byte == currency_place; });
  written.is_negative = signs == "-#" || signs == "#-" || signs == "(#)";
  if (!written.is_negative && signs != "#" && signs != "+#") return std::nullopt;
  written.body = plain.substr(begin, end - begin);
  return written;
}

/// The digits of `1,234,567`, or of India's `12,34,567`. Empty unless the groups are of such sizes.
std::string ungrouped(std::string_view whole, char group_mark) {
  const char mark = whole[whole.find_first_not_of(digits)];
  if (mark != group_mark && mark != ' ' && mark != '\'') return {};
  const auto groups = split(whole, mark);
  const std::size_t size = mark == ',' && groups.size() > 2 && groups[1].size() == 2 ? 2 : 3;
  if (!std::ranges::all_of(groups, is_digits) || whole.starts_with('0') || groups.front().size() > size ||
      groups.back().size() != 3 ||
      !std::all_of(groups.begin() + 1, groups.end() - 1, [&](auto group) { return group.size() == size; })) {
    return {};
  }
  return join(groups, "");
}

std::string as_json(const Written& written, char decimal_mark, char group_mark) {
  std::string_view rest = written.body;
  std::string_view exponent;
  if (const auto at = rest.find_first_of("eE"); at != std::string_view::npos) {
    exponent = rest.substr(at);
    rest = rest.substr(0, at);
    const bool is_signed = exponent.size() > 1 && (exponent[1] == '+' || exponent[1] == '-');
    if (!is_digits(exponent.substr(is_signed ? 2 : 1))) return {};
  }
  const auto mark = rest.find(decimal_mark);
  const std::string_view fraction = mark == std::string_view::npos ? "" : rest.substr(mark + 1);
  if (mark == std::string_view::npos ? rest.empty() : !is_digits(fraction)) return {};

  std::string whole(mark == 0 ? "0" : rest.substr(0, mark));
  if (!is_digits(whole)) whole = exponent.empty() ? ungrouped(whole, group_mark) : "";
  if (whole.empty()) return {};
  whole.erase(0, std::min(whole.find_first_not_of('0'), whole.size() - 1));
  if (written.is_negative) whole.insert(0, 1, '-');
  return whole.append(fraction.empty() ? "" : ".").append(fraction).append(exponent);
}

/// For what most cells hold: a word, or digits as JSON writes them that cannot be a group of thousands.
std::optional<Readings> read_at_a_glance(std::string_view text) {
  const std::string_view body = text.substr(text.starts_with('-') ? 1 : 0);
  std::size_t point = body.size();
  bool is_plain = true;
  for (std::size_t at = 0; at < body.size(); ++at) {
    const char byte = body[at];
    if (byte >= '0' && byte <= '9') continue;
    const char letter = static_cast<char>(byte | ('a' - 'A'));
    if (letter >= 'a' && letter <= 'z' && letter != 'e') return Readings{};
    is_plain = is_plain && byte == '.' && point == body.size();
    point = at;
  }
  if (!is_plain || point == 0 || (point > 1 && body.front() == '0')) return std::nullopt;
  if (point == body.size()) return Readings{std::string(text), std::string(text)};
  const std::size_t places = body.size() - point - 1;
  return places == 0 || places == 3 ? std::nullopt : std::optional(Readings{std::string(text)});
}

}  // namespace

Readings read_number(std::string_view text) {
  text = trim(text);
  if (auto readings = read_at_a_glance(text)) return std::move(*readings);
  const auto written = take_apart(text);
  if (!written) return {};
  return {as_json(*written, '.', ','), as_json(*written, ',', '.'), written->currency};
}

}  // namespace outboxd
