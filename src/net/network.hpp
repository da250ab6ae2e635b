#pragma once

#include <functional>
#include <memory>

#include "base/event_loop.hpp"
#include "net/egress.hpp"

namespace outboxd {

class Transfer;

/// Runs every outgoing libcurl transfer on one event loop, so a request in flight costs no thread.
class Network {
 public:
  using Cancel = std::function<void()>;

  explicit Network(EgressPolicy policy);
  /// Drops the transfers that are left, without finishing them.
  ~Network();

  /// Callable from any thread. A cancelled transfer is destroyed on the loop without being finished.
  Cancel start(std::unique_ptr<Transfer> transfer);

  /// For timers between transfers.
  EventLoop& loop() { return loop_; }
  const EgressPolicy& policy() const { return policy_; }

 private:
  class Multi;

  EgressPolicy policy_;
  EventLoop loop_;
  std::unique_ptr<Multi> multi_;
};

}  // namespace outboxd
