#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "model/event.hpp"
#include "model/outcome.hpp"
#include "sinks/broker/settings.hpp"

// This folder is all that MQTT and NATS have in common: a thread for each destination, which keeps one connection, and
// finds the server under the egress policy. Each kind adds a `Protocol`. Whatever is declared here may block.
namespace outboxd::broker {

/// No connection could be made. The message says why, for people.
class Unreachable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Ends a wait once nothing has moved for the destination's `timeout`, so that a slow link may take its time over a
/// batch and a dead one may not.
class Watchdog {
 public:
  Watchdog(Duration timeout, const std::atomic<bool>& cancelled) : timeout_(timeout), cancelled_(cancelled) {}

  /// The longest that anyone should sleep between two looks at this.
  static constexpr Duration glance = 100ms;

  void note_progress() { moved_at_ = system_clock().steady(); }
  Duration stalled_for() const { return system_clock().steady() - moved_at_; }
  Duration timeout() const { return timeout_; }
  bool gives_up() const { return cancelled_ || stalled_for() >= timeout_; }

 private:
  Duration timeout_;
  const std::atomic<bool>& cancelled_;
  Duration moved_at_ = system_clock().steady();
};

struct Message {
  /// MQTT's topic, or NATS's subject.
  std::string topic;
  std::shared_ptr<const Event> event;
  bool is_test = false;
  /// As in `Delivery`.
  std::string sink_state;
};

/// How long a broker that says to slow down is left alone. It names no time, and brokers count by the second.
inline constexpr Duration quota_wait = 1s;

/// For a message that was not sent, because the broker had said to slow down.
inline Outcome kept_back(Duration wait = quota_wait) { return {.verdict = Verdict::deferred, .retry_after = wait}; }

/// One connection that has logged in.
class Session {
 public:
  virtual ~Session() = default;

  /// Does what an idle connection needs, without waiting. False once it is of no more use.
  virtual bool keep_alive() = 0;

  /// Sends them in order, and gives the broker's answer to each, or `kept_back`. A session that had to leave one
  /// unanswered is of no more use. `failed` for the `whole_batch` says that the broker hung up without a word.
  virtual std::vector<Outcome> publish(const std::vector<Message>& messages, Watchdog& watchdog) = 0;

  /// The other members of the broker's cluster, as URLs.
  virtual std::vector<std::string> peers() { return {}; }
};

/// One destination's way to talk to its broker.
class Protocol {
 public:
  virtual ~Protocol() = default;

  /// Throws `RenderError` if the event can have none.
  virtual std::string topic_of(const Event& event) const = 0;

  /// `address` is one of the server's, in digits, and the only one that may be used. Throws `Unreachable`.
  virtual std::unique_ptr<Session> connect(const Server& server, const std::string& address, Watchdog& watchdog) = 0;
};

/// The answers to one batch, as they come in.
template <typename Answer>
class Answers {
 public:
  explicit Answers(std::size_t count) : answers_(count), missing_(count) {}

  bool are_complete() const { return missing_ == 0; }

  /// False, and nothing is noted, unless message number `at` was still waiting.
  bool note(std::size_t at, Answer answer) {
    if (at >= answers_.size() || answers_[at]) return false;
    answers_[at] = std::move(answer);
    --missing_;
    return true;
  }

  std::vector<Answer> take(const Answer& for_the_rest) {
    std::vector<Answer> all;
    all.reserve(answers_.size());
    for (auto& answer : answers_) all.push_back(std::move(answer).value_or(for_the_rest));
    return all;
  }

 private:
  std::vector<std::optional<Answer>> answers_;
  std::size_t missing_;
};

}  // namespace outboxd::broker
