#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "sinks/broker/protocol.hpp"
#include "sinks/mqtt/login.hpp"

struct mosquitto;
struct mosquitto_message;

namespace outboxd::mqtt {

enum class Version { v3_1_1, v5 };

/// Calls `open` with each version that the login allows, until the broker knows one. Throws `broker::Unreachable`.
void with_known_version(const Login& login, const std::function<void(Version)>& open);

/// What a reason code means for the message that it answers.
Outcome outcome_of(int reason);

/// What the broker said when it let us in.
struct Terms {
  /// It had kept a session for us.
  bool resumes = false;
  /// Zero for no limit.
  std::uint32_t packet_bytes_max = 0;
  /// The library's own number, unless the broker names one.
  std::uint16_t window_max = 20;
  std::uint8_t qos_max = 1;
  std::uint8_t may_retain = 1;
};

/// What a subscriber asks of the broker. Only MQTT 5 can say these numbers.
struct LastingSession {
  Duration expiry;
  /// How many messages it may send before we have acknowledged the first.
  std::uint16_t window = 0;
  std::uint32_t packet_bytes_max = 0;
};

/// One libmosquitto client, driven by the caller's thread.
class Connection {
 public:
  /// Each is called from within `open`, `turn` or `read`, and must not throw.
  struct Listener {
    /// The answer to a PUBLISH or a SUBSCRIBE. For the latter, a `reason` below 128 is the QoS granted.
    std::function<void(int id, int reason)> on_answer;
    std::function<void(const mosquitto_message&)> on_message;
  };

  /// `login` outlives it. The session is clean unless it is `lasting`.
  Connection(const Login& login, Version version, Listener listener, std::optional<LastingSession> lasting = {});
  Connection(const Connection&) = delete;
  ~Connection();

  /// Connects and logs in. Throws `broker::Unreachable`.
  void open(const broker::Server& server, const std::string& address, broker::Watchdog& watchdog);

  /// Reads and writes what it can, once the socket is ready or `longest` has passed.
  void turn(Duration longest, bool awaits_answers = false);
  /// Reads on without waiting. False unless that gave a message.
  bool read();
  /// Tells the broker that the messages so far are taken. From a message's arrival until this, nothing is sent, so
  /// the broker sends it again if the connection ends.
  void acknowledge();

  /// `reason` is the library's error, or the broker's reason code.
  void note_end(int reason);
  /// Set once the connection is of no more use: what that means for messages that have no answer.
  const std::optional<Outcome>& end() const { return end_; }
  void give_up(Outcome end) { end_ = std::move(end); }

  mosquitto* client() const { return client_.get(); }
  Version version() const { return version_; }
  const Terms& terms() const { return terms_; }
  const std::string& server() const { return server_; }

 private:
  struct Callbacks;

  void ask_for(const LastingSession& session);
  int write();

  const Login& login_;
  Version version_;
  Listener listener_;
  std::unique_ptr<mosquitto, void (*)(mosquitto*)> client_;
  std::string server_;
  /// The broker's answer to the login.
  std::optional<int> greeting_;
  Terms terms_;
  /// Those that have come since `acknowledge`.
  std::size_t unacknowledged_ = 0;
  std::optional<Outcome> end_;
};

}  // namespace outboxd::mqtt
