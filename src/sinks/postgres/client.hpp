#pragma once

#include <functional>
#include <optional>
#include <string>

#include "model/sink.hpp"
#include "sinks/broker/dialer.hpp"
#include "sinks/broker/job_thread.hpp"
#include "sinks/postgres/database.hpp"

namespace outboxd::postgres {

/// A destination's one thread and one connection, which batches and reads take in turn. So no check sees a table
/// halfway through a batch. Destroying it may wait for the network.
class Client {
 public:
  using Work = std::function<void(RemoteDatabase& database)>;

  Client(Settings settings, std::string source, LossDetector detector, EgressPolicy policy, Duration timeout);

  /// Unless it is cancelled, `done` hears `delivered`, or why the work threw. Callable from any thread.
  Sink::Cancel start(Work work, std::function<void(Outcome)> done);

 private:
  Outcome outcome_of(const Work& work, broker::Watchdog& watchdog);
  /// Leaves a connection that is fit for use, or throws why there is none.
  void connect(broker::Watchdog& watchdog);

  // The thread's own.
  Settings settings_;
  std::string source_;
  LossDetector detector_;
  Duration timeout_;
  broker::Dialer dialer_;
  std::optional<Connection> connection_;
  /// In steady time.
  Duration connected_at_{};
  Duration guesses_from_{};

  broker::JobThread thread_;
};

}  // namespace outboxd::postgres
