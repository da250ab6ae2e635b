#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "net/egress.hpp"
#include "sinks/broker/protocol.hpp"

namespace outboxd::broker {

/// So that a changed DNS record, `ca_file` or file of credentials is followed.
inline constexpr Duration connection_lifetime = 1h;

/// Finds a server that will have us: among those named, and those that their cluster has told of. One thread at a time.
class Dialer {
 public:
  /// Connects to `address`, which is one of the server's, in digits, or throws `Unreachable`.
  using Attempt = std::function<void(const Server& server, const std::string& address)>;

  Dialer(std::vector<Server> servers, EgressPolicy policy)
      : servers_(std::move(servers)), named_(servers_.size()), policy_(std::move(policy)) {}

  /// Tries each server at most once. It starts after the one tried last, so that one which hangs cannot use up the
  /// time again and again. Throws `Unreachable`.
  void dial(const Attempt& attempt, Watchdog& watchdog);
  /// The same, for a protocol's session.
  std::unique_ptr<Session> connect(Protocol& protocol, Watchdog& watchdog);

  /// Takes a session's `peers`.
  void learn(const std::vector<std::string>& urls);

 private:
  void connect_to(const Server& server, const Attempt& attempt, Watchdog& watchdog);

  /// The first `named_` are from the settings. The others are forgotten, oldest first, only to make room.
  std::vector<Server> servers_;
  std::size_t named_;
  EgressPolicy policy_;
  std::size_t turn_ = 0;
  /// By server: how many of its addresses have failed.
  std::map<std::string, std::size_t> failures_;
  /// Of the server that we connected to last.
  std::string tls_name_;
};

}  // namespace outboxd::broker
