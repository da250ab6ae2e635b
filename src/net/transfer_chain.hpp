#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "net/network.hpp"

namespace outboxd {

/// Transfers that follow one another, and are cancelled as one. Used only on the event loop, but for `start`.
class TransferChain {
 public:
  using Begin = std::function<void(const std::shared_ptr<TransferChain>&)>;

  /// Runs `begin` on the loop. Callable from any thread, as is what it returns.
  static Network::Cancel start(Network& network, Begin begin) {
    auto chain = std::make_shared<TransferChain>();
    EventLoop& loop = network.loop();
    loop.post([chain, begin = std::move(begin)] { begin(chain); });
    return [&loop, chain] { loop.post([chain] { chain->cancel(); }); };
  }

  /// Names the transfer that is now under way.
  void await(Network::Cancel transfer) { transfer_ = std::move(transfer); }
  /// A transfer may still end after this is true, and nothing should then follow it.
  bool is_cancelled() const { return cancelled_; }

 private:
  void cancel() {
    cancelled_ = true;
    if (transfer_) std::exchange(transfer_, {})();
  }

  Network::Cancel transfer_;
  bool cancelled_ = false;
};

}  // namespace outboxd
