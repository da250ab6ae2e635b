#pragma once

#include <nats/nats.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sinks/broker/protocol.hpp"
#include "sinks/nats/settings.hpp"

namespace outboxd::nats {

/// One connection of the NATS library, which never reconnects by itself: that would pass by the egress policy.
///
/// A JetStream publish is a request, and this makes it as one. The library's own `js_PublishAsync` takes any JSON for
/// an acknowledgement, and its options are a struct that differs between the versions that we build and release with.
class NatsSession final : public broker::Session {
 public:
  /// Connects and logs in. Throws `broker::Unreachable`.
  NatsSession(const Settings& settings, const broker::Server& server, const std::string& address, Duration timeout);

  bool keep_alive() override;
  std::vector<Outcome> publish(const std::vector<broker::Message>& messages, broker::Watchdog& watchdog) override;
  std::vector<std::string> peers() override;

 private:
  class Inbox;

  void listen_for_replies(Duration timeout);
  natsStatus send(const broker::Message& message, std::size_t number);
  /// Why no more answers are to be expected, if that is so.
  std::optional<Outcome> end_of_waiting(const broker::Watchdog& watchdog);

  std::string server_;
  std::unique_ptr<natsConnection, void (*)(natsConnection*)> connection_{nullptr, natsConnection_Destroy};
  std::unique_ptr<natsSubscription, void (*)(natsSubscription*)> subscription_{nullptr, natsSubscription_Destroy};
  /// A message's number follows this in the subject of its reply.
  std::string reply_prefix_;
  std::shared_ptr<Inbox> inbox_;
  std::size_t sent_ = 0;
  bool is_spent_ = false;
};

}  // namespace outboxd::nats
