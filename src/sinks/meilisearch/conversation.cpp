#include "sinks/meilisearch/conversation.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "sinks/meilisearch/errors.hpp"

namespace outboxd::meilisearch {
namespace {

constexpr Duration poll_pause_max = 250ms;
/// A busy server may miss a poll or two, which is no reason to send the batch again.
constexpr int poll_faults_max = 3;

}  // namespace

void Conversation::ask(Call call, Answered then) {
  const auto wanted = std::make_shared<bool>(true);
  const auto cancel = server_->client.start(std::move(call), [wanted, then = std::move(then)](const Answer& answer) {
    if (*wanted) then(answer);
  });
  abandon_ = [wanted, cancel] {
    *wanted = false;
    cancel();
  };
}

void Conversation::await(JsonView task, Finished then) {
  const std::int64_t uid = task.find("taskUid").value_or(task["uid"]).integer().value_or(-1);
  poll_later({std::to_string(uid), task["enqueuedAt"].string(), std::move(then)});
}

void Conversation::await_earlier(const std::string& filter, Answered then) {
  // An index's tasks finish in order, so the newest stands for all.
  ask({.path = "/tasks?statuses=enqueued,processing&limit=1&" + filter},
      [self = shared_from_this(), then = std::move(then)](const Answer& page) {
        const auto tasks = page["results"].elements();
        page.ok() && !tasks.empty() ? self->await(tasks.front(), then) : then(page);
      });
}

void Conversation::cancel() {
  if (abandon_) std::exchange(abandon_, {})();
}

void Conversation::poll_later(Poll poll) {
  EventLoop& loop = server_->client.loop();
  const Duration pause = std::exchange(poll.pause, std::min(poll.pause + poll.pause / 4 + 1ms, poll_pause_max));
  const auto timer = loop.after(pause, [self = shared_from_this(), poll = std::move(poll)] {
    // By its own path, because the list of tasks passes over a uid that it does not know.
    self->ask({.path = "/tasks/" + poll.uid}, [self, poll](const Answer& answer) { self->on_polled(poll, answer); });
  });
  abandon_ = [&loop, timer] { loop.cancel(timer); };
}

void Conversation::on_polled(Poll poll, const Answer& answer) {
  const std::string status = answer["status"].string();
  const Verdict verdict = answer.blameless().verdict;
  // Uids start again on a wiped server, so ours may by now be another task's.
  if (answer.is_error("task_not_found") || (answer.ok() && answer["enqueuedAt"].string() != poll.enqueued_at)) {
    poll.then({{.verdict = Verdict::unreachable, .error = "Meilisearch no longer knows task " + poll.uid}});
  } else if (answer.ok() && (status == "enqueued" || status == "processing")) {
    poll.faults = 0;
    poll_later(std::move(poll));
  } else if (verdict == Verdict::unavailable && ++poll.faults < poll_faults_max) {
    poll_later(std::move(poll));
  } else if (verdict == Verdict::unavailable) {
    // Polling spends no attempt.
    poll.then({{.verdict = Verdict::unreachable, .error = answer.outcome.error, .status = answer.outcome.status}});
  } else {
    poll.then(answer);
  }
}

Outcome outcome_of_task(const Answer& task_or_fault) {
  const Answer& task = task_or_fault;
  if (!task.ok()) return task.outcome;
  if (task["status"].string() == "succeeded") return {.verdict = Verdict::delivered};

  const JsonView error = task["error"];
  const std::string code = error["code"].string();
  Outcome outcome{.verdict = Verdict::unavailable, .whole_batch = true};
  if (!error.is(JsonType::object)) {
    outcome.error = fmt::format("Meilisearch's task {} was cancelled", task["uid"].integer().value_or(0));
    return outcome;
  }
  // Deleting from a missing index fails, and leaves what was wanted.
  if (code == "index_not_found" && task["type"].string() == "documentDeletion") return {.verdict = Verdict::delivered};
  outcome.verdict = verdict_of_error(error);
  outcome.error = fmt::format("{}: {}", clip(code, limits::name_bytes_max),
                              clip(error["message"].string(), limits::excerpt_bytes_max));
  return outcome;
}

}  // namespace outboxd::meilisearch
