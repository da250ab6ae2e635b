#include "http/protocol/request_head.hpp"

#include <strings.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace outboxd {

RequestHead::RequestHead(std::string method, std::string target, Request::Query query, bool is_http_1_0,
                         std::vector<Field> fields)
    : method_(std::move(method)),
      target_(std::move(target)),
      query_(std::move(query)),
      is_http_1_0_(is_http_1_0),
      fields_(std::move(fields)) {
  check_method(method_);
  if (!target_.starts_with('/') && (target_ != "*" || method_ != "OPTIONS")) move_host_out_of_target();
  // A proxy may have gone by the other line.
  single("Host", Repeats::never);
  single("Authorization", Repeats::if_equal);
  single("Idempotency-Key", Repeats::if_equal);
  check_framing();
}

std::optional<std::string_view> RequestHead::single(std::string_view name, Repeats allowed) const {
  std::optional<std::string_view> value;
  for (const Field& field : fields_) {
    if (!is_same_word(field.name, name)) continue;
    if (value && (allowed == Repeats::never || field.value != *value)) {
      throw not_valid_http(std::string(name) + " is given twice");
    }
    value = field.value;
  }
  return value;
}

void RequestHead::move_host_out_of_target() {
  constexpr std::string_view mark = "://";
  const std::string_view scheme = std::string_view(target_).substr(0, target_.find(mark));
  const std::size_t host = scheme.size() + mark.size();
  const std::size_t path = std::min(target_.find_first_of("/?", host), target_.size());
  if (path <= host || (!is_same_word(scheme, "http") && !is_same_word(scheme, "https"))) {
    throw not_valid_http("the target is neither a path nor an HTTP address");
  }
  authority_ = target_.substr(host, path - host);
  target_.replace(0, path, target_[path] == '/' ? "" : "/");
}

void RequestHead::check_framing() {
  const auto length = single("Content-Length", Repeats::never);
  // The library takes any other coding for none, and lets a length of 0 stand beside chunks.
  if (const auto coding = single("Transfer-Encoding", Repeats::never)) {
    if (length || is_http_1_0_ || !is_same_word(*coding, "chunked")) {
      throw not_valid_http("Transfer-Encoding must be chunked, in HTTP/1.1, and with no Content-Length");
    }
    is_chunked_ = true;
  }
  if (!length) return;
  // It takes a length that is no number for 0, unless it is asked for the body.
  const auto is_digit = [](char byte) { return byte >= '0' && byte <= '9'; };
  const auto bytes = std::ranges::all_of(*length, is_digit) ? parse_integer(*length) : std::nullopt;
  if (!bytes) throw not_valid_http("bad Content-Length");
  body_bytes_ = static_cast<std::size_t>(*bytes);
}

std::optional<std::string> RequestHead::header(std::string_view name) const {
  if (authority_ && is_same_word(name, "Host")) return authority_;
  std::optional<std::string> joined;
  for (const Field& field : fields_) {
    if (!is_same_word(field.name, name)) continue;
    if (!joined) {
      joined = field.value;
    } else if (*joined != field.value) {
      joined->append(", ").append(field.value);
    }
  }
  return joined;
}

bool RequestHead::lists(std::string_view name, std::string_view word) const {
  for (const Field& field : fields_) {
    if (!is_same_word(field.name, name)) continue;
    for (std::size_t start = 0, end = 0; end != std::string_view::npos; start = end + 1) {
      end = field.value.find(',', start);
      if (is_same_word(trim(field.value.substr(start, end - start)), word)) return true;
    }
  }
  return false;
}

void check_method(std::string_view method) {
  static constexpr std::array<std::string_view, 8> served{"PUT",    "GET",  "POST",    "PATCH",
                                                          "DELETE", "HEAD", "OPTIONS", "TRACE"};
  if (std::ranges::find(served, method) != served.end()) return;
  throw Problem(code::not_implemented, "No route takes the method " + quote(is_utf8(method) ? method : "?"));
}

Problem not_valid_http(std::string_view cause) {
  return {code::bad_request, "The request is not valid HTTP: " + std::string(cause)};
}

bool is_same_word(std::string_view left, std::string_view right) {
  return left.size() == right.size() && strncasecmp(left.data(), right.data(), left.size()) == 0;
}

}  // namespace outboxd
