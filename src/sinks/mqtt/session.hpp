#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "sinks/broker/protocol.hpp"
#include "sinks/mqtt/settings.hpp"

struct mosquitto;

namespace outboxd::mqtt {

enum class Version { v3_1_1, v5 };

class VersionRefused : public broker::Unreachable {
 public:
  using broker::Unreachable::Unreachable;
};

/// One libmosquitto client, driven by the caller's thread. It publishes at QoS 1, in a clean session.
class MqttSession final : public broker::Session {
 public:
  /// `settings` outlives it.
  MqttSession(const Settings& settings, Version version);
  ~MqttSession() override;

  /// Connects and logs in. Throws `broker::Unreachable`.
  void open(const broker::Server& server, const std::string& address, broker::Watchdog& watchdog);

  bool keep_alive() override;
  std::vector<Outcome> publish(const std::vector<broker::Message>& messages, broker::Watchdog& watchdog) override;

 private:
  struct Callbacks;

  /// Reads and writes what it can, once the socket is ready or `longest` has passed.
  void turn(Duration longest);
  /// Hands one message to the library, or gives the reason why it cannot go.
  std::optional<Outcome> start(const broker::Message& message, std::size_t at);
  /// How many messages may be unacknowledged. All of them are sent in vain when a quota runs out, so it grows with what
  /// the broker has taken since one last did.
  std::size_t window() const;
  void note_end(int reason);

  const Settings& settings_;
  Version version_;
  std::unique_ptr<mosquitto, void (*)(mosquitto*)> client_;
  std::string server_;

  /// The broker's answer to the login, and the terms that came with it.
  std::optional<int> greeting_;
  std::uint32_t packet_bytes_max_ = 0;
  /// The library's own number, unless the broker names one.
  std::uint16_t window_max_ = 20;
  std::uint8_t qos_max_ = 1;
  std::uint8_t may_retain_ = 1;

  /// Messages that the broker has taken since it last said to slow down.
  std::size_t taken_ = 0;
  /// By message id: its place in the batch.
  std::unordered_map<int, std::size_t> waiting_;
  /// Acknowledgements that `publish` has yet to see: a place in the batch, and a reason code.
  std::vector<std::pair<std::size_t, int>> acknowledged_;
  /// Set once the connection is of no more use: what that means for the messages that are left.
  std::optional<Outcome> end_;
};

}  // namespace outboxd::mqtt
