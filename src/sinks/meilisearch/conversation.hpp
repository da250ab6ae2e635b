#pragma once

#include "sinks/meilisearch/server.hpp"

namespace outboxd::meilisearch {

/// A run of calls and tasks, one at a time, that can be abandoned at any point. Used only on the event loop.
/// It keeps the step that comes next, and lets go of it once that has run or been cancelled.
class Conversation : public std::enable_shared_from_this<Conversation> {
 public:
  using Answered = std::function<void(const Answer&)>;
  /// Takes the finished task, whether it succeeded or not, or else the call that failed.
  using Finished = std::function<void(const Answer& task_or_fault)>;

  explicit Conversation(std::shared_ptr<Server> server) : server_(std::move(server)) {}

  void ask(Call call, Answered then);
  /// Polls a task for as long as it takes. `task` is Meilisearch's description or summary of it.
  void await(JsonView task, Finished then);
  /// Waits until the tasks that `filter` picks have finished. `then` gets the call that failed, if one did.
  void await_earlier(const std::string& filter, Answered then);
  void cancel();

 private:
  struct Poll {
    std::string uid;
    std::string enqueued_at;
    Finished then;
    Duration pause = 2ms;
    int faults = 0;
  };

  void poll_later(Poll poll);
  void on_polled(Poll poll, const Answer& answer);

  std::shared_ptr<Server> server_;
  std::function<void()> abandon_;
};

/// What a finished task, or the failure to follow it, means for the documents that it carried.
Outcome outcome_of_task(const Answer& task_or_fault);

}  // namespace outboxd::meilisearch
