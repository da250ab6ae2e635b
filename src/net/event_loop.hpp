#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <thread>
#include <unordered_map>
#include <vector>

#include "base/files.hpp"
#include "base/mutex.hpp"
#include "base/time.hpp"

namespace outboxd {

/// One thread that waits on sockets and timers. Tasks on it must not block or throw.
/// `post` and `stop` are callable from any thread; the rest only from a task on the loop.
class EventLoop {
 public:
  using Task = std::function<void()>;
  using Timer = std::pair<std::chrono::steady_clock::time_point, std::uint64_t>;

  EventLoop();
  ~EventLoop();

  /// Tasks run in the order posted.
  void post(Task task);
  /// Runs what is already posted, and ends the thread.
  void stop();

  Timer after(Duration delay, Task task);
  void cancel(const Timer& timer) { timers_.erase(timer); }

  /// Calls `on_ready` with the epoll events that occurred. A second call for one socket changes `events` only.
  void watch(int socket, std::uint32_t events, std::function<void(std::uint32_t)> on_ready);
  void forget(int socket);

 private:
  /// A socket is armed for one event at a time. After the last that its watcher wants, such as a reply, it can then
  /// stay in the kernel's list until it is closed: each request costs one call, where adding and removing it are two
  /// dearer ones.
  struct Watcher {
    std::function<void(std::uint32_t)> on_ready;
    std::uint32_t events = 0;
    bool is_armed = false;
  };

  void arm(int socket, Watcher& watcher);
  void tell_watcher(int socket, std::uint32_t events);
  void run();
  bool run_posted();
  void run_timers();
  int wait_millis() const;

  Descriptor epoll_;
  Descriptor bell_;
  Mutex mutex_;
  std::vector<Task> posted_ GUARDED_BY(mutex_);
  /// Trades places with `posted_`, so that neither has to grow again.
  std::vector<Task> taken_;
  bool stopping_ = false;
  std::map<Timer, Task> timers_;
  std::uint64_t timers_made_ = 0;
  std::unordered_map<int, Watcher> watchers_;
  std::thread thread_;
};

}  // namespace outboxd
