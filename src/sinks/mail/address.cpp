#include "sinks/mail/address.hpp"

#include <algorithm>
#include <cctype>
#include <unordered_set>

#include "base/text.hpp"
#include "model/limits.hpp"

namespace outboxd {
namespace {

constexpr std::size_t address_bytes_max = 254;
constexpr std::size_t name_bytes_max = 256;

constexpr std::string_view punctuation = ",;\"\\<>\n";
/// One for each mark of punctuation. UTF-8 never holds these bytes.
constexpr std::string_view stand_ins = "\xF8\xF9\xFA\xFB\xFC\xFD\xFE";

std::string translated(std::string text, std::string_view from, std::string_view to) {
  for (char& byte : text) {
    if (const auto at = from.find(byte); at != std::string_view::npos) byte = to[at];
  }
  return text;
}

std::string revealed(std::string_view text) { return translated(std::string(text), stand_ins, punctuation); }

bool is_dotted_words(std::string_view text, std::string_view marks) {
  return std::ranges::all_of(split(text, '.'), [&](std::string_view word) {
    return !word.empty() && std::ranges::all_of(word, [&](char character) {
      const auto byte = static_cast<unsigned char>(character);
      return byte >= 0x80 || std::isalnum(byte) != 0 || marks.find(character) != std::string_view::npos;
    });
  });
}

bool is_address(std::string_view text) {
  const auto parts = split(text, '@');
  return text.size() <= address_bytes_max && !has_control_character(text) && parts.size() == 2 &&
         is_dotted_words(parts[0], "!#$%&'*+-/=?^_`{|}~") && is_dotted_words(parts[1], "-_");
}

std::string unquoted(std::string_view name) {
  if (name.size() < 2 || !name.starts_with('"') || !name.ends_with('"')) return std::string(name);
  std::string plain;
  for (std::size_t at = 1; at + 1 < name.size(); ++at) plain += name[name[at] == '\\' ? ++at : at];
  return plain;
}

/// The pieces between commas, semicolons and line breaks that are outside quotes.
std::vector<std::string_view> pieces_of(std::string_view list) {
  std::vector<std::string_view> pieces;
  std::size_t start = 0;
  bool quoted = false;
  for (std::size_t at = 0; at < list.size(); ++at) {
    const char byte = list[at];
    if (byte == '"') quoted = !quoted;
    if (quoted && byte == '\\') ++at;
    if (quoted || (byte != ',' && byte != ';' && byte != '\n')) continue;
    pieces.push_back(trim(list.substr(start, at - start)));
    start = at + 1;
  }
  pieces.push_back(trim(list.substr(start)));
  std::erase(pieces, "");
  return pieces;
}

}  // namespace

std::optional<Mailbox> Mailbox::parse(std::string_view text) {
  // Where the template has no brackets of its own, a value may be a whole `Name <address>`.
  const bool has_brackets = text.find('<') != std::string_view::npos;
  const std::string whole(trim(has_brackets ? std::string(text) : revealed(text)));
  const auto open = whole.rfind('<');
  if (open == std::string::npos) return is_address(whole) ? std::optional(Mailbox{"", whole}) : std::nullopt;
  if (!whole.ends_with('>')) return std::nullopt;

  const auto name = trim(std::string_view(whole).substr(0, open));
  const std::string address(trim(revealed(whole.substr(open + 1, whole.size() - open - 2))));
  // Two addresses must not pass as one whose name is the other.
  const bool hides_address =
      name.find('<') != std::string_view::npos || (!has_brackets && name.find('@') != std::string_view::npos);
  if (hides_address || !is_address(address)) return std::nullopt;
  return Mailbox{std::string(clip(revealed(unquoted(name)), name_bytes_max)), address};
}

std::string Mailbox::key() const { return to_lower(address); }

Recipients Recipients::parse(std::string_view list) {
  Recipients recipients;
  std::unordered_set<std::string> seen;
  for (const std::string_view piece : pieces_of(list)) {
    if (auto mailbox = Mailbox::parse(piece); !mailbox) {
      recipients.invalid.push_back(revealed(piece));
    } else if (seen.insert(mailbox->key()).second) {
      recipients.valid.push_back(std::move(*mailbox));
    }
  }
  return recipients;
}

std::optional<std::string> Recipients::size_fault() const {
  if (valid.size() + invalid.size() <= limits::mail_recipients_max) return std::nullopt;
  return "names more than " + std::to_string(limits::mail_recipients_max) + " recipients";
}

std::string as_part_of_mailbox(std::string_view value, Tag /*tag*/) {
  return translated(std::string(value), punctuation, stand_ins);
}

}  // namespace outboxd
