#pragma once

#include <functional>
#include <memory>

#include "base/shared_value.hpp"
#include "net/egress.hpp"
#include "net/event_loop.hpp"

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
  /// As it is now. A sink that connects by itself asks when it is made, and is made afresh after a change.
  EgressPolicy policy() const { return policy_.get(); }
  /// It holds for every transfer that is started from now on, also on a connection that is already open.
  void set_policy(const EgressPolicy& policy);

 private:
  class Multi;

  SharedValue<EgressPolicy> policy_;
  EventLoop loop_;
  std::unique_ptr<Multi> multi_;
};

}  // namespace outboxd
