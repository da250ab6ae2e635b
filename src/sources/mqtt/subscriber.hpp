#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include "sinks/broker/dialer.hpp"
#include "sinks/templates/template.hpp"
#include "sources/mqtt/subscription.hpp"

namespace outboxd::mqtt {

/// Stores what a broker sends. Each step commits the messages that have come, and only then acknowledges them.
class Subscriber final : public Inlet {
 public:
  Subscriber(const InletContext& context, EgressPolicy policy);

  Draft draft(const Message& message) const override;
  bool has_steps() const override { return true; }
  Duration run_once() override;
  void interrupt() override { stopping_ = true; }
  void write_status(JsonWriter& out) const override;

 private:
  /// What the source remembers of its session at the broker.
  struct Session {
    /// Goes into the client id.
    std::string nonce;
    /// The filter that the broker last granted.
    std::string filter;
    /// Its retained messages have come.
    bool has_retained = false;

    bool operator==(const Session&) const = default;
  };

  void connect();
  void receive();
  void remember(const Session& session);

  Store& store_;
  Random& random_;
  Arrivals& arrivals_;
  const std::string collection_;
  const std::string filter_;
  const std::optional<Template> id_;
  const Duration session_expiry_;
  std::atomic<bool> stopping_ = false;
  std::atomic<bool> is_subscribed_ = false;

  // The steps' own.
  Login login_;
  broker::Dialer dialer_;
  broker::Watchdog watchdog_;
  Session session_;
  std::unique_ptr<Subscription> subscription_;
};

}  // namespace outboxd::mqtt
