#include "http/incoming_request.hpp"

#include <fmt/core.h>

#include <boost/beast/core/string.hpp>

#include "base/units.hpp"

namespace outboxd {
namespace {

namespace http = boost::beast::http;
using boost::beast::iequals;

/// Bodies up to this size are bounded by the number of connections, and never wait.
constexpr std::size_t unbudgeted_bytes = 32 * kib;
constexpr std::size_t usual_headers_bytes = 256;
/// The least that ends a chunked body. Beast asserts if it is shown a part of just this twice.
constexpr std::string_view last_chunk = "0\r\n\r\n";

}  // namespace

IncomingRequest::IncomingRequest(Connection& connection, BodyBudget& budget)
    : connection_(connection), budget_(budget) {
  // Each route has a limit of its own, and a message to go with it.
  body_limit(boost::none);
  header_limit(limits::request_head_bytes_max);
  headers_.reserve(usual_headers_bytes);
}

IncomingRequest::~IncomingRequest() {
  if (budgeted_ > 0) budget_.give_back(budgeted_);
}

void IncomingRequest::read_head() {
  Error error;
  while (!error && !is_header_done()) error = advance();
  // Where a request ends must never be a guess.
  if (!error && has_doubtful_coding_) error = http::error::bad_transfer_encoding;
  is_faulty_ = error.failed();
  if (error == http::error::header_limit) {
    throw Problem(code::bad_request,
                  "The request's target and headers are over " + format_size(limits::request_head_bytes_max));
  }
  if (error) throw Problem(code::bad_request, "The request is not valid HTTP: " + error.message());
  declared_bytes_ = content_length().value_or(0);
}

IncomingRequest::Error IncomingRequest::advance() {
  for (;;) {
    const std::string_view input = connection_.input();
    const bool in_head = !is_header_done();
    Error error = http::error::need_more;
    const bool enough = input.size() >= (!in_head && chunked() ? last_chunk.size() : 1);
    const std::size_t used = enough ? put(boost::asio::const_buffer(input.data(), input.size()), error) : 0;
    connection_.consume(used);
    // The library bounds what it is shown at one time, but neither a head that comes in parts nor a chunk's own line.
    if (in_head) head_bytes_ += used;
    const std::size_t waiting = error == http::error::need_more ? connection_.input().size() : 0;
    if ((in_head ? head_bytes_ : 0) + waiting > limits::request_head_bytes_max) return http::error::header_limit;
    if (error != http::error::need_more) return error;
    if (!connection_.receive()) return http::error::partial_message;
  }
}

std::optional<std::string> IncomingRequest::header(const char* name) const {
  const std::string_view wanted = name;
  for (std::string_view rest = headers_; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    if (line.size() > wanted.size() && line[wanted.size()] == ':' && iequals(line.substr(0, wanted.size()), wanted)) {
      return std::string(line.substr(wanted.size() + 1));
    }
    rest.remove_prefix(line.size() + 1);
  }
  return std::nullopt;
}

void IncomingRequest::stream_body(std::size_t bytes_max, Code too_large, std::string_view what, const Take& take) {
  const auto refuse_above_limit = [&](std::size_t bytes) {
    if (bytes <= bytes_max) return;
    throw Problem(too_large, fmt::format("{} is at most {}", what, format_size(static_cast<std::int64_t>(bytes_max))));
  };
  refuse_above_limit(declared_bytes_);
  if (is_done()) return;
  if (is_compressed_) throw Problem(code::bad_request, "The body is compressed", "Send it uncompressed.");
  // Only now, so that a body that is refused is never sent.
  if (expects_continue_ && !is_http_1_0()) connection_.write("HTTP/1.1 100 Continue\r\n\r\n");
  for (std::size_t received = 0; !is_done();) {
    piece_ = {};
    if (advance()) {
      is_faulty_ = true;
      throw Problem(code::bad_request, "The body broke off, came too slowly, or has a bad chunk", "Send it whole.");
    }
    refuse_above_limit(received += piece_.size());
    if (!piece_.empty()) take(piece_);
  }
}

std::string IncomingRequest::read_body(std::size_t bytes_max, Code too_large, std::string_view what) {
  std::string body;
  stream_body(bytes_max, too_large, what, [&](std::string_view piece) {
    // A body of unknown length takes its limit at once: growing bit by bit, several could starve each other.
    if (budgeted_ == 0 && std::max(declared_bytes_, body.size() + piece.size()) > unbudgeted_bytes) {
      const std::size_t bytes = declared_bytes_ > 0 ? declared_bytes_ : bytes_max;
      budget_.take(bytes);
      budgeted_ = bytes;
      body.reserve(declared_bytes_);
    }
    body += piece;
  });
  return body;
}

void IncomingRequest::on_request_impl(http::verb /*verb*/, Text method, Text target, int version, Error& /*error*/) {
  method_ = method;
  target_ = target;
  version_ = version;
}

void IncomingRequest::on_field_impl(http::field field, Text name, Text value, Error& /*error*/) {
  // A trailer comes after the request was admitted, and must not pass for a header.
  if (is_header_done()) return;
  headers_.append(name).append(1, ':').append(value).push_back('\n');
  if (field == http::field::expect) expects_continue_ = true;
  if (field == http::field::transfer_encoding) has_doubtful_coding_ |= is_http_1_0() || !iequals(value, "chunked");
  if (field == http::field::content_encoding && !value.empty() && !iequals(value, "identity")) is_compressed_ = true;
}

std::size_t IncomingRequest::on_body_impl(Text bytes, Error& /*error*/) {
  piece_ = bytes;
  return bytes.size();
}

std::size_t IncomingRequest::on_chunk_body_impl(std::uint64_t /*left*/, Text bytes, Error& error) {
  return on_body_impl(bytes, error);
}

}  // namespace outboxd
