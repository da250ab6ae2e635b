#include "http/protocol/incoming_request.hpp"

#include <fmt/core.h>

#include "base/log.hpp"
#include "base/text.hpp"
#include "model/limits.hpp"

namespace outboxd {
namespace {

/// A body's share runs ahead of what has come by as much again, up to this, so that it seldom has to ask.
constexpr std::size_t body_lead_bytes_max = 256 * kib;
/// Longer than `Connection::stall_max`, so that a stalled client is cut before another is refused.
constexpr Duration room_patience = 30s;

/// Unwinds a handler, so that it holds nothing while it waits.
struct NoRoomForReply {
  std::size_t bytes;
};

}  // namespace

IncomingRequest::IncomingRequest(Connection& connection, RequestHead head, MemoryBudget& bodies, MemoryBudget& replies)
    : connection_(connection),
      head_(std::move(head)),
      gate_(connection, head_),
      bodies_(bodies),
      replies_(replies),
      body_share_(bodies),
      reply_share_(replies) {}

IncomingRequest::~IncomingRequest() { connection_.hurry_while({}); }

void IncomingRequest::stream_body(std::size_t bytes_max, Code too_large, std::string_view what, const Take& take) {
  const auto refuse_above_limit = [&](std::size_t bytes) {
    if (bytes <= bytes_max) return;
    throw Problem(too_large, fmt::format("{} is at most {}", what, format_size(static_cast<std::int64_t>(bytes_max))));
  };
  refuse_above_limit(head_.body_bytes());
  if (is_read_to_end() || !decode_) return;
  const std::string coding = header("Content-Encoding").value_or("");
  if (!coding.empty() && to_lower(coding) != "identity" && !allows_compression_) {
    throw Problem(code::bad_request, "The body is compressed", "Send it uncompressed.");
  }
  // Only now, so that a body that is refused is never sent.
  if (head_.lists("Expect", "100-continue") && !head_.is_http_1_0()) connection_.write("HTTP/1.1 100 Continue\r\n\r\n");
  std::size_t received = 0;
  is_reading_ = true;
  const auto take_within_limit = [&](std::string_view piece) {
    refuse_above_limit(received += piece.size());
    take(piece);
  };
  const bool decoded = std::exchange(decode_, {})(std::cref(take_within_limit));
  if (!decoded || !is_read_to_end()) {
    throw Problem(code::bad_request, "The body broke off, came too slowly, or has a bad chunk", "Send it whole.");
  }
}

std::string IncomingRequest::read_body(std::size_t bytes_max, Code too_large, std::string_view what) {
  std::string body;
  const auto keep = [&](std::string_view piece) {
    const std::size_t size = body.size() + piece.size();
    const std::size_t most = head_.is_chunked() ? bytes_max : head_.body_bytes();
    if (size > std::max(unbudgeted_bytes, body_share_.bytes())) {
      const std::size_t bytes = std::min(most, size + std::min(size, body_lead_bytes_max));
      if (!body_share_.grow(bytes, head_.is_chunked() ? bytes : most, room_patience)) {
        throw Problem(code::overloaded, "Too many large requests are being received at once", "Try again shortly.");
      }
      connection_.hurry_while([this] { return bodies_.is_awaited(); });
    }
    body += piece;
  };
  stream_body(bytes_max, too_large, what, std::cref(keep));
  return body;
}

void IncomingRequest::make_room_for_reply(std::size_t bytes) {
  if (bytes <= unbudgeted_bytes || !is_repeatable()) return;
  if (!reply_share_.grow(bytes, bytes, 0s)) throw NoRoomForReply{bytes};
}

void IncomingRequest::await_room_for_reply(std::size_t bytes) {
  reply_share_.set(0);
  if (reply_share_.grow(bytes, bytes, room_patience)) return;
  throw Problem(code::overloaded, "Too many large replies are being sent at once", "Try again shortly.");
}

Reply IncomingRequest::answer_within_budget(const Handler& handler) {
  for (;;) {
    try {
      Reply reply = handler(*this);
      make_room_for_reply(reply.body.size());
      if (reply.stream && method() == "GET") {
        await_room_for_reply(reply.stream_bytes_max);
      } else {
        reply_share_.set(reply.body.size() > unbudgeted_bytes ? reply.body.size() : 0);
      }
      return reply;
    } catch (const NoRoomForReply& wanted) {
      await_room_for_reply(wanted.bytes);
    }
  }
}

Reply IncomingRequest::answer(const Handler& handler, Decoder decode) {
  // It asks about the server, and no route.
  if (target() == "*") return {.content_type = ""};
  decode_ = std::move(decode);
  Reply reply{.content_type = {}};
  try {
    reply = answer_within_budget(handler);
  } catch (const Problem& problem) {
    reply = Reply::of_problem(problem);
  } catch (const std::exception& error) {
    log::error("A {} request failed: {}", method(), error.what());
    reply = Reply::of_problem({code::internal_error, "Something went wrong inside outboxd; its log says what"});
  }
  is_reading_ = false;
  body_share_.set(0);
  connection_.hurry_while({});
  if (reply_share_.bytes() > 0) connection_.hurry_while([this] { return replies_.is_awaited(); });
  return reply;
}

}  // namespace outboxd
