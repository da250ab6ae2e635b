#pragma once

#include <nats/nats.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sinks/broker/protocol.hpp"
#include "sinks/nats/replies.hpp"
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

  /// A *fence* is a message with no id, and with a condition that never holds. It is never stored, and a cluster
  /// refuses it only in its turn: after all that it took up before has been stored or has failed.
  enum class Purpose { store, fence };

  void listen_for_replies(Duration timeout);
  /// For messages whose ids are in doubt: finds out whether each was stored, or its id is spent.
  std::vector<Outcome> end_doubts(const std::vector<broker::Message>& messages, broker::Watchdog& watchdog);
  /// Sends them all, and waits for the replies.
  std::vector<Reply> ask(const std::vector<broker::Message>& messages, Purpose purpose, broker::Watchdog& watchdog);
  natsStatus send(const broker::Message& message, Purpose purpose, std::size_t number);
  /// Why no more answers are to be expected, if that is so.
  std::optional<Outcome> end_of_waiting(const broker::Watchdog& watchdog);

  std::string server_;
  std::unique_ptr<natsConnection, void (*)(natsConnection*)> connection_{nullptr, natsConnection_Destroy};
  std::unique_ptr<natsSubscription, void (*)(natsSubscription*)> subscription_{nullptr, natsSubscription_Destroy};
  /// A message's number follows this in the subject of its reply.
  std::string reply_prefix_;
  std::shared_ptr<Inbox> inbox_;
  std::size_t sent_ = 0;
  /// Set once the connection is of no more use: what that means for the messages that are left.
  std::optional<Outcome> end_;
};

}  // namespace outboxd::nats
