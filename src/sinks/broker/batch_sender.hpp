#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "model/sink.hpp"
#include "sinks/broker/dialer.hpp"
#include "sinks/broker/job_thread.hpp"
#include "sinks/broker/protocol.hpp"

namespace outboxd::broker {

/// All that a sender is made from.
struct Plan {
  /// Its thread's name.
  const char* name;
  std::unique_ptr<Protocol> protocol;
  Access access;
  EgressPolicy policy;
  Duration timeout;
};

/// One thread that carries batches to a broker, one after another, over a connection that it makes when it has none.
/// Destroying it may wait for the network.
class BatchSender {
 public:
  explicit BatchSender(Plan plan);

  /// As `Sink::send`. Callable from any thread.
  Sink::Cancel carry(std::vector<Delivery> batch, bool is_test, Sink::Done done);

 private:
  Duration idle();
  std::vector<Outcome> outcomes_of(const std::vector<Delivery>& batch, bool is_test,
                                   const std::atomic<bool>& cancelled);
  std::vector<Outcome> publish(const std::vector<Message>& messages, Watchdog& watchdog);
  /// Leaves a session that is fit to send on, or throws why there is none.
  void connect(Watchdog& watchdog);
  void hang_up();

  // The thread's own.
  Plan plan_;
  Dialer dialer_;
  std::unique_ptr<Session> session_;
  /// In steady time.
  Duration connected_at_{};
  /// In steady time: the end of the wait that the broker last asked for.
  Duration quiet_until_{};
  /// The client certificate that the session showed.
  std::string certificate_;

  JobThread thread_;
};

}  // namespace outboxd::broker
