#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <optional>
#include <vector>

#include "base/mutex.hpp"
#include "base/worker.hpp"
#include "model/sink.hpp"
#include "sinks/kafka/producer.hpp"

namespace outboxd {

/// One thread that hands whole batches to a producer and collects each message's report. It makes a new producer
/// when the last has a fault. Destroying it may wait for the network.
class Publisher {
 public:
  explicit Publisher(ProducerPlan plan);

  /// As `Sink::send`. Callable from any thread.
  Sink::Cancel publish(std::vector<Delivery> deliveries, Sink::Done done) EXCLUDES(mutex_);

 private:
  struct Batch {
    std::vector<Delivery> deliveries;
    Sink::Done done;
    /// In steady time.
    Duration deadline;
    std::shared_ptr<std::atomic<bool>> cancelled;
    /// The messages' tickets count up from this.
    std::uintptr_t first_ticket = 0;
    std::vector<std::optional<Outcome>> outcomes;
  };

  Duration run_once() EXCLUDES(mutex_);
  void produce(Batch& batch);
  void note_report(std::uintptr_t ticket, Outcome outcome);
  /// True once the batch needs nothing more.
  bool settle(Batch& batch, Duration now);

  const ProducerPlan plan_;
  Bell bell_;
  Mutex mutex_;
  std::list<Batch> arrived_ GUARDED_BY(mutex_);

  // The worker's own.
  std::list<Batch> in_flight_;
  std::uintptr_t next_ticket_ = 0;
  std::optional<Producer> producer_;

  Worker worker_;
};

}  // namespace outboxd
