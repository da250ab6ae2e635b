#include "http/protocol/request_head.hpp"

#include <strings.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "model/limits.hpp"

namespace outboxd {
namespace {

constexpr std::string_view line_break = "\r\n";
constexpr std::size_t usual_head_bytes = 256;
constexpr std::size_t usual_fields = 8;

bool is_same_word(std::string_view left, std::string_view right) {
  return left.size() == right.size() && strncasecmp(left.data(), right.data(), left.size()) == 0;
}

bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

bool is_made_of_letters_digits_and(std::string_view others, std::string_view text) {
  return std::ranges::all_of(text, [&](char byte) {
    const bool is_letter = (byte >= 'A' && byte <= 'Z') || (byte >= 'a' && byte <= 'z');
    return is_letter || is_digit(byte) || others.find(byte) != std::string_view::npos;
  });
}

bool is_host_and_port(std::string_view text) {
  const auto colon = std::min(text.find(':', text.starts_with('[') ? text.find(']') : 0), text.size());
  std::string_view host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  return is_made_of_letters_digits_and("-._~%!$&'()*+,;=:", host) &&
         std::ranges::all_of(text.substr(std::min(colon + 1, text.size())), is_digit);
}

void check_method(std::string_view method) {
  static constexpr std::array<std::string_view, 8> known{"PUT",    "GET",  "POST",    "PATCH",
                                                         "DELETE", "HEAD", "OPTIONS", "TRACE"};
  if (std::ranges::find(known, method) != known.end()) return;
  if (method.empty() || !is_made_of_letters_digits_and("!#$%&'*+-.^_`|~", method)) throw not_valid_http("bad method");
  throw Problem(code::not_implemented, "No route takes the method " + quote(method));
}

}  // namespace

Problem not_valid_http(std::string_view cause) {
  return {code::bad_request, "The request is not valid HTTP: " + std::string(cause)};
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

RequestHead::RequestHead(Connection& connection) {
  std::size_t room = limits::request_head_bytes_max;
  const auto take_line = [&] {
    const std::string_view line = await_line(connection, room);
    connection.consume(line.size());
    room -= line.size();
    return line.substr(0, line.size() - line_break.size());
  };
  std::string_view line = take_line();
  while (line.empty()) line = take_line();
  read_request_line(line);

  lines_.reserve(usual_head_bytes);
  while (!(line = take_line()).empty()) {
    if (line.starts_with(' ') || line.starts_with('\t')) {
      if (lines_.empty()) throw not_valid_http("the first header starts with white space");
      // It goes on with the line before.
      lines_.replace(lines_.size() - line_break.size(), line_break.size(), " ");
      line = trim(line);
    }
    lines_.append(line).append(line_break);
  }
  split_fields();
  check_single_fields();
  read_framing();
}

void RequestHead::read_request_line(std::string_view line) {
  const auto first = line.find(' ');
  const auto last = line.rfind(' ');
  const std::string_view version = line.substr(last + 1);
  // A later minor version is served as 1.1.
  if (first == last || version.size() != 8 || !version.starts_with("HTTP/1.") || !is_digit(version.back())) {
    throw not_valid_http("the first line must be a method, a target and HTTP/1.1");
  }
  is_http_1_0_ = version.back() == '0';
  method_ = line.substr(0, first);
  check_method(method_);
  read_target(line.substr(first + 1, last - first - 1));
}

void RequestHead::read_target(std::string_view target) {
  if (target.find_first_of(" \t") != std::string_view::npos) throw not_valid_http("the target has white space");
  if (target.starts_with('/') || (target == "*" && method_ == "OPTIONS")) {
    target_ = target;
    return;
  }
  constexpr std::string_view mark = "://";
  const std::string_view scheme = target.substr(0, target.find(mark));
  if (scheme == target || (!is_same_word(scheme, "http") && !is_same_word(scheme, "https"))) {
    throw not_valid_http("the target is neither a path nor an HTTP address");
  }
  target.remove_prefix(scheme.size() + mark.size());
  const std::string_view authority = target.substr(0, target.find_first_of("/?"));
  if (authority.empty() || authority.starts_with(':') || !is_host_and_port(authority)) {
    throw not_valid_http("the target has a bad host");
  }
  authority_ = authority;
  target.remove_prefix(authority.size());
  target_.assign(target.starts_with('/') ? "" : "/").append(target);
}

void RequestHead::split_fields() {
  fields_.reserve(usual_fields);
  for (std::string_view rest = lines_; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n') + 1);
    const auto colon = std::min(line.find(':'), line.size() - 1);
    fields_.push_back({line.substr(0, colon), trim(line.substr(colon + 1)), line});
    rest.remove_prefix(line.size());
  }
}

void RequestHead::check_single_fields() const {
  for (const std::string_view name : {"Host", "Authorization", "Idempotency-Key"}) {
    const Field* first = nullptr;
    for (const Field& field : fields_) {
      if (!is_same_word(field.name, name)) continue;
      if (name == "Host" && !is_host_and_port(field.value)) throw not_valid_http("bad Host");
      if (first != nullptr && (name == "Host" || field.value != first->value)) {
        throw not_valid_http(std::string(name) + " is given twice");
      }
      first = &field;
    }
  }
}

void RequestHead::read_framing() {
  const auto length = header("Content-Length");
  if (const auto coding = header("Transfer-Encoding")) {
    if (length || is_http_1_0_ || !is_same_word(*coding, "chunked")) {
      throw not_valid_http("Transfer-Encoding must be chunked, in HTTP/1.1, and with no Content-Length");
    }
    is_chunked_ = true;
  }
  if (!length) return;
  const std::string_view first = trim(std::string_view(*length).substr(0, length->find(',')));
  const auto bytes = std::ranges::all_of(first, is_digit) ? parse_integer(first) : std::nullopt;
  const auto is_first = [&](std::string_view each) { return trim(each) == first; };
  if (!bytes || (first.size() < length->size() && !std::ranges::all_of(split(*length, ','), is_first))) {
    throw not_valid_http("bad Content-Length");
  }
  body_bytes_ = static_cast<std::size_t>(*bytes);
}

std::optional<std::string> RequestHead::header(std::string_view name) const {
  if (authority_ && is_same_word(name, "Host")) return authority_;
  std::optional<std::string> joined;
  for (const Field& field : fields_) {
    if (!is_same_word(field.name, name)) continue;
    if (!joined) {
      joined = field.value;
    } else if (*joined != field.value || is_same_word(name, "Transfer-Encoding")) {
      // A line that only repeats the first adds nothing, unless it says to decode twice.
      joined->append(", ").append(field.value);
    }
  }
  return joined;
}

bool RequestHead::lists(std::string_view name, std::string_view word) const {
  const auto list = header(name);
  return list && std::ranges::any_of(split(*list, ','), [&](auto each) { return is_same_word(trim(each), word); });
}

std::string RequestHead::for_library() const {
  std::string text;
  text.reserve(usual_head_bytes + lines_.size());
  // It would decode the path before routing, so that %2F became a slash. The router gets the real target.
  text.append(method_).append(" /any HTTP/1.1\r\n");
  for (const Field& field : fields_) {
    // It refuses any value of these two that it cannot parse, where HTTP says to ignore it.
    if (!is_same_word(field.name, "Accept") && !is_same_word(field.name, "Range")) text.append(field.line);
  }
  return text += line_break;
}

}  // namespace outboxd
