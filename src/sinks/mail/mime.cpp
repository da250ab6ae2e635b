#include "sinks/mail/mime.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ctime>

#include "base/crypto.hpp"
#include "base/text.hpp"
#include "model/limits.hpp"

namespace outboxd {
namespace {

/// Well inside the 998 bytes at which a line must end.
constexpr std::size_t plain_header_bytes_max = 900;
/// As base64 in an encoded word, after `Subject: `, this stays inside the 76 characters that such a line may have.
constexpr std::size_t word_bytes_max = 39;
constexpr std::size_t body_line_bytes_max = 75;
/// Quoted-printable never writes `=_`, so no part can hold this.
constexpr std::string_view boundary = "=_outboxd";

std::string on_one_line(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char byte) { return byte < ' ' || byte == 0x7F; }, ' ');
  return std::string(trim(text));
}

/// Text that looks like an encoded word would be decoded by the reader, so it is not plain either.
bool is_plain(std::string_view text) {
  return text.size() <= plain_header_bytes_max && text.find("=?") == std::string_view::npos &&
         std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; });
}

/// RFC 2047: each word holds whole characters.
std::string encoded_words(std::string_view text) {
  std::string words;
  while (!text.empty()) {
    const auto part = clip(text, word_bytes_max);
    words += fmt::format("{}=?UTF-8?B?{}?=", words.empty() ? "" : "\r\n ", base64_encode(part));
    text.remove_prefix(part.size());
  }
  return words;
}

std::string header_form(const Mailbox& mailbox) {
  std::string name = on_one_line(mailbox.name);
  if (name.empty()) return mailbox.address;
  if (!is_plain(name)) return fmt::format("{}\r\n <{}>", encoded_words(name), mailbox.address);
  replace_all(name, "\\", "\\\\");
  replace_all(name, "\"", "\\\"");
  return fmt::format("\"{}\" <{}>", name, mailbox.address);
}

/// RFC 5322. The program never leaves the C locale, so the names are English.
std::string header_form(WallTime time) {
  const std::time_t whole_seconds = millis(time) / 1000;
  std::tm parts{};
  std::array<char, 48> text{};
  return {text.data(),
          std::strftime(text.data(), text.size(), "%a, %d %b %Y %H:%M:%S +0000", gmtime_r(&whole_seconds, &parts))};
}

void append_quoted_printable(std::string& out, std::string_view line) {
  constexpr std::string_view digits = "0123456789ABCDEF";
  std::size_t start = out.size();
  for (std::size_t at = 0; at < line.size(); ++at) {
    const auto byte = static_cast<unsigned char>(line[at]);
    const bool literal = (byte > ' ' && byte < 0x7F && byte != '=') || (byte == ' ' && at + 1 < line.size());
    if (out.size() - start + (literal ? 1 : 3) > body_line_bytes_max) start = out.append("=\r\n").size();
    if (literal) {
      out += line[at];
    } else {
      out += {'=', digits[byte >> 4], digits[byte & 15]};
    }
  }
}

void append_part(std::string& out, std::string_view subtype, std::string text) {
  out += fmt::format("Content-Type: text/{}; charset=UTF-8\r\n", subtype);
  out += "Content-Transfer-Encoding: quoted-printable\r\n\r\n";
  replace_all(text, "\r\n", "\n");
  std::string_view rest = text;
  for (auto end = rest.find('\n'); end != std::string_view::npos; end = rest.find('\n')) {
    append_quoted_printable(out, rest.substr(0, end));
    out += "\r\n";
    rest.remove_prefix(end + 1);
  }
  if (rest.empty()) return;
  // A soft break ends the last line without adding to the text.
  append_quoted_printable(out, rest);
  out += "=\r\n";
}

}  // namespace

std::string to_mime(const Letter& letter) {
  std::string to;
  for (const Mailbox& mailbox : letter.to) to.append(to.empty() ? "" : ",\r\n ").append(header_form(mailbox));
  const std::string subject = on_one_line(std::string(clip(letter.subject, limits::mail_subject_bytes_max)));

  std::string out =
      fmt::format("Date: {}\r\nFrom: {}\r\nTo: {}\r\nSubject: {}\r\nMessage-ID: <{}>\r\n", header_form(letter.date),
                  header_form(letter.from), to, is_plain(subject) ? subject : encoded_words(subject), letter.id);
  // Keeps out-of-office replies away.
  out += "Auto-Submitted: auto-generated\r\nMIME-Version: 1.0\r\n";

  if (letter.text && letter.html) {
    out += fmt::format("Content-Type: multipart/alternative; boundary=\"{0}\"\r\n\r\n--{0}\r\n", boundary);
    append_part(out, "plain", *letter.text);
    out += fmt::format("\r\n--{}\r\n", boundary);
    append_part(out, "html", *letter.html);
    out += fmt::format("\r\n--{}--\r\n", boundary);
  } else {
    append_part(out, letter.html ? "html" : "plain", letter.html ? *letter.html : letter.text.value());
  }
  return out;
}

}  // namespace outboxd
