#include "http/http_protocol.hpp"

#include <fmt/core.h>

#include <boost/beast/http/status.hpp>

#include "base/log.hpp"
#include "http/incoming_request.hpp"

namespace outboxd {
namespace {

/// A larger body is written by itself, rather than copied behind its head.
constexpr std::size_t joined_bytes_max = 16 * kib;
constexpr std::size_t usual_head_bytes = 128;

/// How a reply is sent to one client.
struct Framing {
  bool keeps_alive = false;
  /// It knows no chunks, so a streamed reply ends with the connection.
  bool is_http_1_0 = false;
};

bool may_have_body(const Reply& reply) { return reply.status != 204 && reply.status != 304; }

std::string head_of(const Reply& reply, Framing framing) {
  namespace http = boost::beast::http;
  std::string head;
  head.reserve(usual_head_bytes + std::min(reply.body.size(), joined_bytes_max));
  const auto add = [&](std::string_view name, std::string_view value) {
    head.append(name).append(": ").append(value).append("\r\n");
  };
  head.append("HTTP/1.1 ").append(std::to_string(reply.status)).append(" ");
  head.append(http::obsolete_reason(static_cast<http::status>(reply.status))).append("\r\n");
  for (const auto& [name, value] : reply.headers) add(name, value);
  add("Content-Type", reply.content_type);
  if (!reply.stream && may_have_body(reply)) add("Content-Length", std::to_string(reply.body.size()));
  if (reply.stream && !framing.is_http_1_0) add("Transfer-Encoding", "chunked");
  if (!framing.keeps_alive || framing.is_http_1_0) add("Connection", framing.keeps_alive ? "Keep-Alive" : "close");
  head += "\r\n";
  return head;
}

class OutgoingStream final : public ReplyStream {
 public:
  OutgoingStream(Connection& connection, bool is_chunked) : connection_(connection), is_chunked_(is_chunked) {}

  bool write(std::string_view bytes) override {
    // An empty chunk would end the reply.
    if (bytes.empty() || is_broken_) return !is_broken_;
    is_broken_ = !connection_.write(is_chunked_ ? fmt::format("{:x}\r\n{}\r\n", bytes.size(), bytes) : bytes);
    return !is_broken_;
  }

  bool is_wanted() const override { return connection_.is_peer_there(); }

  bool end() { return !is_broken_ && (!is_chunked_ || connection_.write("0\r\n\r\n")); }

 private:
  Connection& connection_;
  bool is_chunked_;
  bool is_broken_ = false;
};

bool send_stream(Connection& connection, const Reply& reply, Framing framing) try {
  OutgoingStream stream(connection, !framing.is_http_1_0);
  reply.stream(stream);
  return stream.end();
} catch (const std::exception& error) {
  log::warn("A reply was cut short: {}", error.what());
  return false;
}

bool send(Connection& connection, const Reply& reply, Framing framing, bool with_body) {
  std::string head = head_of(reply, framing);
  if (!with_body || !may_have_body(reply)) return connection.write(head);
  if (reply.stream) return connection.write(head) && send_stream(connection, reply, framing);
  if (reply.body.size() <= joined_bytes_max) return connection.write(head.append(reply.body));
  return connection.write(head) && connection.write(reply.body);
}

Reply answer(IncomingRequest& request, const Handler& handler) try {
  request.read_head();
  return handler(request);
} catch (const Problem& problem) {
  return Reply::of_problem(problem);
} catch (const std::exception& error) {
  log::error("A {} request failed: {}", request.method(), error.what());
  return Reply::of_problem({code::internal_error, "Something went wrong inside outboxd; its log says what"});
}

}  // namespace

bool HttpProtocol::serve_one(Connection& connection, bool is_last) {
  IncomingRequest request(connection, budget_);
  const Reply reply = answer(request, handler_);
  if (!request.is_read_to_end()) connection.stop_reading();
  const bool ends_with_stream = reply.stream && request.is_http_1_0();
  const Framing framing{
      .keeps_alive = !is_last && request.is_read_to_end() && request.wants_keep_alive() && !ends_with_stream,
      .is_http_1_0 = request.is_http_1_0()};
  return send(connection, reply, framing, request.method() != "HEAD") && framing.keeps_alive;
}

std::string last_words(const Problem& problem) {
  const Reply reply = Reply::of_problem(problem);
  return head_of(reply, {}) + reply.body;
}

}  // namespace outboxd
