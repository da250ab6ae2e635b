#include "sinks/broker/job_thread.hpp"

namespace outboxd::broker {

JobThread::JobThread(const char* name, std::function<Duration()> idle)
    : idle_(std::move(idle)), worker_(name, bell_, [this] { return run_once(); }) {}

std::function<void()> JobThread::add(Job job) {
  const auto cancelled = std::make_shared<std::atomic<bool>>(false);
  {
    const Lock lock(mutex_);
    waiting_.push_back({std::move(job), cancelled});
  }
  bell_.ring();
  return [cancelled] { *cancelled = true; };
}

Duration JobThread::run_once() {
  const auto next = take_next();
  if (!next) return idle_();
  if (!*next->cancelled) next->job(*next->cancelled);
  return 0ms;
}

std::optional<JobThread::Waiting> JobThread::take_next() {
  const Lock lock(mutex_);
  if (waiting_.empty()) return std::nullopt;
  Waiting next = std::move(waiting_.front());
  waiting_.pop_front();
  return next;
}

}  // namespace outboxd::broker
