#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "net/egress.hpp"
#include "net/link.hpp"

namespace outboxd {

struct BlockingReply;

struct BlockingRequest {
  /// Its `timeout` bounds connecting, and any spell in which next to nothing moves. A slow transfer takes its time.
  Link link;
  std::string method;
  /// Whole lines, with no line break.
  std::vector<std::string> headers;
  /// Sent with PUT and POST alone, and not copied.
  std::string_view body;
  /// Takes the body of a 2xx reply as it comes, with its head. What it throws ends the transfer and passes through.
  /// May be null.
  std::function<void(const BlockingReply&, std::string_view)> on_body;
};

struct BlockingReply {
  /// Why the reply is missing or broke off.
  std::optional<std::string> failure;
  /// The failure lies in the settings: a certificate that is not trusted, or the egress policy.
  bool is_refused = false;
  /// Zero if none came.
  int status = 0;
  /// By their names in lower case.
  std::map<std::string, std::string> headers;
  std::optional<WallTime> date;
  /// The start of the body, unless that went to `on_body`.
  std::string body;
};

/// HTTP on the caller's thread, for long transfers that must not share the deliveries' event loop. It keeps its
/// connection between requests, and follows no redirect. One thread at a time.
class BlockingHttp {
 public:
  BlockingHttp();
  ~BlockingHttp();

  /// Empty once `stop` is true, which is asked ten times a second.
  std::optional<BlockingReply> send(const BlockingRequest& request, const EgressPolicy& policy,
                                    const std::function<bool()>& stop);

 private:
  /// libcurl's multi handle.
  void* multi_;
};

}  // namespace outboxd
