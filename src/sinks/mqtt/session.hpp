#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "sinks/mqtt/connection.hpp"
#include "sinks/mqtt/settings.hpp"

namespace outboxd::mqtt {

/// A connection that publishes at QoS 1, in a clean session.
class MqttSession final : public broker::Session {
 public:
  /// `settings` outlives it.
  MqttSession(const Settings& settings, Version version);

  /// Connects and logs in. Throws `broker::Unreachable`.
  void open(const broker::Server& server, const std::string& address, broker::Watchdog& watchdog);

  bool keep_alive() override;
  std::vector<Outcome> publish(const std::vector<broker::Message>& messages, broker::Watchdog& watchdog) override;

 private:
  /// Hands one message to the library, or gives the reason why it cannot go.
  std::optional<Outcome> start(const broker::Message& message, std::size_t at);
  /// How many messages may be unacknowledged. All of them are sent in vain when a quota runs out, so it grows with what
  /// the broker has taken since one last did.
  std::size_t window() const;

  const Settings& settings_;
  /// Messages that the broker has taken since it last said to slow down.
  std::size_t taken_ = 0;
  /// By message id: its place in the batch.
  std::unordered_map<int, std::size_t> waiting_;
  /// Acknowledgements that `publish` has yet to see: a place in the batch, and a reason code.
  std::vector<std::pair<std::size_t, int>> acknowledged_;
  Connection connection_;
};

}  // namespace outboxd::mqtt
