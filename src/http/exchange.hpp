#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/problem.hpp"
#include "base/units.hpp"
#include "json/view.hpp"

namespace outboxd {

/// One HTTP request, valid while its handler runs.
class Request {
 public:
  using Query = std::multimap<std::string, std::string>;
  using Take = std::function<void(std::string_view)>;

  /// Bodies and replies up to this size are bounded by the number of connections, and never wait for memory.
  static constexpr std::size_t unbudgeted_bytes = 32 * kib;

  virtual ~Request() = default;

  virtual std::string_view method() const = 0;
  /// The path and query, exactly as sent.
  virtual std::string_view target() const = 0;
  /// Decoded. A pair that is repeated as it is counts once.
  virtual const Query& query() const = 0;
  virtual bool is_http_1_0() const { return false; }
  /// Repeated lines are joined by commas, in no certain order.
  virtual std::optional<std::string> header(const char* name) const = 0;

  /// False once the client has gone or the server is stopping.
  virtual bool is_wanted() const { return true; }

  /// Hands the body to `take` in pieces, once. Throws a `Problem` with `too_large` as soon as it is known to pass
  /// `bytes_max`; `what` names the body in the message.
  virtual void stream_body(std::size_t bytes_max, Code too_large, std::string_view what, const Take& take) = 0;
  /// The same, into memory, within a budget that all requests share.
  virtual std::string read_body(std::size_t bytes_max, Code too_large, std::string_view what) = 0;
  /// Lets a body with a `Content-Encoding` be read, as it was sent. Otherwise reading one throws.
  virtual void allow_compression() {}

  /// Replies share a budget too, and a GET's handler calls this before it builds a large one. If there is no room, it
  /// throws something that the handler must let pass: the handler is run again once there is.
  virtual void make_room_for_reply(std::size_t /*bytes*/) {}
  /// For a handler that cannot be run again: waits for room, and throws `overloaded` if none comes.
  virtual void await_room_for_reply(std::size_t /*bytes*/) {}
};

/// The body of a reply that is written as it is made.
class ReplyStream {
 public:
  virtual ~ReplyStream() = default;

  /// False once the client has gone. May wait for the client, so hold no database connection.
  virtual bool write(std::string_view bytes) = 0;
  /// False once the client has gone or the server is stopping.
  virtual bool is_wanted() const = 0;
};

struct Reply {
  int status = 200;
  std::string body;
  std::string content_type = "application/json";
  std::vector<std::pair<std::string, std::string>> headers;
  /// Replaces `body`. If it throws, the connection is cut, so that the client cannot take the part for the whole.
  std::function<void(ReplyStream&)> stream;
  /// The memory that `stream` holds at a time, which a GET takes from the replies' budget: a record and a chunk.
  std::size_t stream_bytes_max = mib + 256 * kib;
  /// Its client asks again only after seconds, so the connection gives up its thread meanwhile.
  bool is_poll = false;

  static Reply json(const JsonText& json, int status = 200) { return {status, json.text()}; }
  static Reply of_problem(const Problem& problem);
};

/// A `Problem` that it throws becomes the reply. For a GET it may be run more than once.
using Handler = std::function<Reply(Request&)>;

}  // namespace outboxd
