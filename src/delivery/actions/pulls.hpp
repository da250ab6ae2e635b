#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/mutex.hpp"
#include "delivery/lane/workers.hpp"

namespace outboxd {

class Dispatcher;
class Queue;
class Store;

using Receipts = std::vector<std::string>;

/// What became of the receipts that a request named. One that is named twice counts once.
struct ReceiptCount {
  std::size_t live = 0;
  /// Their leases had ended, so nothing was done for them.
  Receipts stale;
};

struct ReceiveRequest {
  std::size_t events_max = 1;
  Duration wait{};
  /// Unset, it is the destination's `timeout`.
  std::optional<Duration> lease;
  Receipts ack;
  /// Asked now and then during the wait, which ends if it says no.
  std::function<bool()> is_wanted = [] { return true; };
};

struct Received {
  std::vector<LeasedEvent> items;
  Receipts stale;
};

/// What a worker can do with a destination of kind `pull`. Each change is on disk when its call returns. Each call
/// throws `not_found` if there is no such destination, and `destination_conflict` if it is of another kind. Callable
/// from any thread.
class Pulls {
 public:
  Pulls(Store& store, Random& random, Dispatcher& dispatcher)
      : store_(store), random_(random), dispatcher_(dispatcher) {}

  /// Sees every write that came before it. Throws `overloaded` if it would have to wait and too many do; its acks then
  /// stand.
  Received receive(const std::string& name, const ReceiveRequest& request);
  ReceiptCount ack(const std::string& name, const Receipts& receipts);
  /// `error` may be empty. With `reject` each becomes a dead letter.
  ReceiptCount nack(const std::string& name, const Receipts& receipts, const std::string& error, bool reject);
  /// Each lease then ends so long from now. Unset, `lease` is the destination's `timeout`.
  ReceiptCount extend(const std::string& name, const Receipts& receipts, std::optional<Duration> lease);
  /// Ends leases that never reached their worker, with nothing spent. It does not wait for the disk.
  void recall(const std::string& name, const std::vector<LeasedEvent>& items);

 private:
  /// Runs `work(lane, guarded)` under the dispatcher's lock, and then syncs the queue if it returned true.
  template <typename Work>
  void change(const std::string& name, const Work& work);
  ReceiptCount end(const std::string& name, const Receipts& receipts, const Outcome& outcome);
  /// Calls that overlap share one sync.
  void sync(Queue& queue) EXCLUDES(syncing_);
  void await_events(const std::string& name, const ReceiveRequest& request, const std::shared_ptr<Ask>& ask);
  /// Whatever has become of the destination or the queue.
  void leave_line(const std::string& name, const std::shared_ptr<Ask>& ask);

  Store& store_;
  Random& random_;
  Dispatcher& dispatcher_;

  std::atomic<std::uint64_t> syncs_asked_ = 0;
  Mutex syncing_;
  std::uint64_t syncs_served_ GUARDED_BY(syncing_) = 0;
};

}  // namespace outboxd
