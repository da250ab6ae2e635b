#include "http/protocol/head_gate.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "http/protocol/request_head.hpp"
#include "model/limits.hpp"

namespace outboxd {
namespace {

constexpr std::string_view line_break = "\r\n";

bool begins(std::string_view line, std::string_view start) { return is_same_word(line.substr(0, start.size()), start); }

/// The library cuts replies by `Range`, and refuses a value of either that it cannot parse, where HTTP ignores it.
bool is_withheld(std::string_view line) { return begins(line, "Accept:") || begins(line, "Range:"); }

}  // namespace

HeadGate::HeadGate(Connection& connection, bool library_decodes_values)
    : connection_(connection), library_decodes_values_(library_decodes_values), room_(limits::request_head_bytes_max) {}

std::string_view HeadGate::take_line() {
  const std::string_view line = await_line(connection_, room_);
  connection_.consume(line.size());
  room_ -= line.size();
  return line;
}

bool HeadGate::admit_line() {
  if (admitted_ == Part::end) return false;
  line_ = take_line();
  if (admitted_ == Part::nothing) {
    while (line_ == line_break) line_ = take_line();
    // The library drops all from a # on, so a write would go to another record; a proxy may take a tab for a space.
    if (line_.find('#') != std::string_view::npos || line_.find('\t') != std::string_view::npos) {
      throw not_valid_http("the first line has a # or a tab, which a target writes as %23 and %09");
    }
    admitted_ = Part::request_line;
    return true;
  }
  while (is_withheld(line_)) line_ = take_line();
  admitted_ = line_ == line_break ? Part::end : Part::header;
  // Decoded, the key a%41 would be the key aA, and %32 a length. Escaped once, a value is decoded to what was sent.
  if (library_decodes_values_ && line_.find('%') != std::string_view::npos) {
    escaped_.clear();
    for (const char byte : line_) escaped_.append(1, byte).append(byte == '%' ? "25" : "");
    line_ = escaped_;
  }
  return true;
}

Problem HeadGate::explain_refusal() const {
  if (admitted_ == Part::request_line) return not_valid_http("the first line must be a method, a target and HTTP/1.1");
  if (admitted_ == Part::header) return not_valid_http("a header must be a name, a colon and a value, on one line");
  return not_valid_http("its headers disagree about its length");
}

std::string_view await_line(Connection& connection, std::size_t bytes_max) {
  for (std::size_t at = 0;;) {
    const std::string_view input = connection.input();
    for (; at < std::min(input.size(), bytes_max); ++at) {
      const auto byte = static_cast<unsigned char>(input[at]);
      const bool follows_return = at > 0 && input[at - 1] == '\r';
      if (follows_return && byte == '\n') return input.substr(0, at + 1);
      if (follows_return || (byte < ' ' && byte != '\t' && byte != '\r') || byte == 0x7F) {
        throw not_valid_http("a line has a control character, or does not end in CRLF");
      }
    }
    if (at == bytes_max) {
      throw Problem(code::bad_request,
                    "The request's target and headers are over " + format_size(limits::request_head_bytes_max));
    }
    if (!connection.receive()) throw not_valid_http("it broke off, or came too slowly");
  }
}

}  // namespace outboxd
