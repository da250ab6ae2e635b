#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "net/token_request.hpp"

namespace outboxd {

/// The one OAuth2 token that serves all of a destination's requests. It is fetched when first needed and when it is
/// about to end, by one request however many wait, and is never stored. Used only on the event loop.
class AccessToken : public std::enable_shared_from_this<AccessToken> {
 public:
  /// Takes the token, or an empty one and the reason.
  using Use = std::function<void(const std::string& token, const Outcome& fault)>;

  AccessToken(Network& network, OAuth2Client client, Link link, const RunningClock& clock)
      : network_(network), client_(std::move(client)), link_(std::move(link)), clock_(clock) {}

  /// Calls `use` at once, or after a fetch.
  void get(Use use);
  /// The destination turned this token away. Harmless if it has been replaced since.
  void drop(const std::string& token);
  /// The destination forbade a request, which may be about this token or about the request. Drops the token unless a
  /// new one has lately made no difference. True if another will be used from now on.
  bool doubt(const std::string& token);
  /// What came of the request that was repeated after a `doubt`.
  void end_doubt(bool is_still_forbidden);

  Network& network() const { return network_; }

 private:
  void fetch(ClientLogin login, std::optional<Outcome> first_fault);
  void settle(TokenReply reply, Instant asked_at);

  Network& network_;
  const OAuth2Client client_;
  const Link link_;
  const RunningClock clock_;
  /// The way that last worked.
  ClientLogin login_ = ClientLogin::in_header;
  std::string token_;
  Instant renew_at_;
  Instant ends_at_;
  /// Doubles while new tokens make no difference, so that forbidden events do not cost a token each.
  Duration doubt_pause_{};
  Instant doubt_from_;
  /// Not empty while a fetch is under way.
  std::vector<Use> waiting_;
};

/// A send that needs a token.
struct TokenSend {
  using Done = std::function<void(std::vector<Outcome>)>;

  /// Starts the transfer, on the event loop. It may be called twice.
  std::function<Network::Cancel(const std::string& token, Done done)> start;
  /// The status by which the destination turns a token away. HTTP's 403 or a redirect means that it may have.
  int refusal_status = 0;
  /// How many outcomes `start` gives.
  std::size_t count = 1;
};

/// Sends with the token, and if that is turned away, once more with a new one. Tokens are masked in the outcomes.
/// Callable from any thread. Each transfer has the whole of the link's timeout.
Network::Cancel send_with_token(const std::shared_ptr<AccessToken>& token, TokenSend send, TokenSend::Done done);

}  // namespace outboxd
