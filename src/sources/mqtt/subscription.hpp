#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sinks/mqtt/connection.hpp"
#include "sources/source_kind.hpp"

namespace outboxd::mqtt {

/// A connection that receives at QoS 1, in a lasting session. A message's details are `topic`, and `retained` for one
/// that the broker sends only because we have subscribed.
class Subscription {
 public:
  /// `login` outlives it.
  Subscription(const Login& login, Version version, Duration session_expiry);

  Connection& connection() { return connection_; }

  /// Asks for `filter` in place of `earlier`, which may be empty. `has_retained` says that the retained messages are
  /// stored already.
  void subscribe(const std::string& filter, const std::string& earlier, bool has_retained);
  /// The broker has agreed.
  bool is_granted() const { return is_granted_; }

  /// What has come, or does within a glance, up to what one commit should hold. The broker is not told of it before
  /// `Connection::acknowledge`, and so sends only a window's worth more.
  std::vector<Message> receive();

 private:
  void take_answer(int reason);
  void take(const mosquitto_message& message);

  std::string filter_;
  bool is_granted_ = false;
  bool skips_retained_ = false;
  std::vector<Message> received_;
  std::size_t received_bytes_ = 0;
  Connection connection_;
};

}  // namespace outboxd::mqtt
