#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/mutex.hpp"
#include "base/worker.hpp"
#include "model/event.hpp"
#include "model/outcome.hpp"
#include "net/egress.hpp"
#include "sinks/kafka/settings.hpp"

struct rd_kafka_s;
struct rd_kafka_queue_s;

namespace outboxd {

/// All that a producer is made from.
struct ProducerPlan {
  /// For logs.
  std::string destination;
  KafkaSettings settings;
  Duration timeout;
  EgressPolicy policy;
  /// Masked in what librdkafka logs.
  std::vector<std::string> secrets;
};

/// One idempotent librdkafka producer. One thread at a time; making and destroying it may block.
class Producer {
 public:
  using Report = std::function<void(std::uintptr_t ticket, Outcome outcome)>;

  /// `bell` rings when `poll` has something to do. Both references outlive it.
  Producer(const ProducerPlan& plan, Bell& bell, Report report);
  Producer(const Producer&) = delete;
  /// Drops what is unsent, and reports nothing more.
  ~Producer();

  /// The ticket is reported at most once, from this call or a later `poll`. Not for a producer that has a `fault`.
  void produce(const Event& event, std::uintptr_t ticket);
  void poll();

  /// Why this producer is of no more use: it could not start, it met a fatal error, or no broker answers.
  const std::optional<std::string>& fault() const { return fault_; }

  /// A batch did not get through, and no message was to blame.
  void note_setback() { ++setbacks_; }
  /// A new producer may do better. librdkafka can cling for good to a leader that hangs, or to those of a topic that
  /// was since made anew.
  bool is_stale() const;

  /// How much longer a broker will read nothing from us, because a quota is exceeded.
  Duration quota_wait() const;

  /// The client certificate was renewed. librdkafka reads it only as it starts.
  bool has_old_certificate() const;

  /// `text`, followed by the last trouble with a connection since a message got through, or else by any `guess`.
  std::string with_cause(const std::string& text, std::string_view guess = {}) const EXCLUDES(refusal_mutex_);

 private:
  struct Callbacks;

  const ProducerPlan& plan_;
  Report report_;
  std::optional<std::string> fault_;
  std::string certificate_;
  bool all_down_ = false;
  bool has_delivered_ = false;
  int setbacks_ = 0;
  /// In steady time.
  Duration muted_until_{};
  std::string last_error_;
  /// Set from librdkafka's threads.
  mutable Mutex refusal_mutex_;
  std::string refusal_ GUARDED_BY(refusal_mutex_);
  rd_kafka_s* handle_ = nullptr;
  rd_kafka_queue_s* queue_ = nullptr;
};

}  // namespace outboxd
