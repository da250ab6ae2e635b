#pragma once

#include "model/kind.hpp"
#include "net/access_token.hpp"
#include "net/http.hpp"

namespace outboxd {

/// Sends a destination's HTTP requests, with its OAuth2 token if it has one.
class Courier {
 public:
  /// Says what a reply means for all that the request carried. It runs on the event loop, perhaps after the sink is
  /// gone.
  using Judge = std::function<Outcome(HttpReply)>;

  Courier(const SinkContext& context, Network& network);

  /// Getting a token takes a request of its own.
  bool outlasts_timeout() const { return token_ != nullptr; }
  /// For a request that carries `count` deliveries.
  Sink::Cancel send(HttpRequest request, std::size_t count, Judge judge, Sink::Done done) const;

 private:
  Network& network_;
  /// Null without `oauth2`.
  std::shared_ptr<AccessToken> token_;
};

/// For deliveries whose templates cannot be filled.
Sink::Cancel reject_unsent(const std::exception& fault, std::size_t count, const Sink::Done& done);

}  // namespace outboxd
