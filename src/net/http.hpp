#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "json/view.hpp"
#include "model/limits.hpp"
#include "net/link.hpp"
#include "net/network.hpp"

namespace outboxd {

struct HttpRequest {
  Link link;
  std::string method = "POST";
  /// Whole lines, as `Name: value`. libcurl sends a line break as it is, so the caller has ruled those out.
  std::vector<std::string> headers;
  /// Not sent with GET.
  std::string body;
  /// The reply is cut off here; its status still counts.
  std::size_t reply_bytes_max = limits::reply_bytes_max;
};

struct HttpReply {
  /// Set where no complete status and headers came back; the other fields are then empty.
  std::optional<LinkFailure> failure;
  int status = 0;
  std::string body;
  /// Set where the body was cut off or broke off.
  std::optional<LinkFailure> breakage;
  /// Zero where the header is there but unreadable or past.
  std::optional<Duration> retry_after;
  /// The server's own time, if it refused and said so.
  std::optional<WallTime> date;
  /// Where a redirect points. Redirects are never followed.
  std::string location;

  /// The body, or null if that is not JSON.
  JsonText json() const;
};

/// Callable from any thread. `done` runs on the event loop, unless the request is cancelled first.
Network::Cancel send_http(Network& network, HttpRequest request, std::function<void(HttpReply)> done);

/// What the reply means for everything that the request carried.
Outcome outcome_of(HttpReply reply);

}  // namespace outboxd
