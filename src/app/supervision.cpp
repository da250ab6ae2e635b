#include "app/supervision.hpp"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstddef>
#include <utility>

#include "app/environment.hpp"
#include "base/files.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace outboxd {
namespace {

/// Within the 30 s that the unit and Kubernetes give.
constexpr Duration stop_max = 25s;

Duration step_interval() {
  const std::chrono::microseconds watchdog(parse_integer(variable("WATCHDOG_USEC")).value_or(0));
  return watchdog > 0us ? std::clamp<Duration>(std::chrono::floor<Duration>(watchdog / 4), 10ms, 1s) : 1s;
}

/// The main thread has yet to take it, as when it is waiting for the disk.
bool is_stop_pending() {
  sigset_t pending;
  return sigpending(&pending) == 0 && (sigismember(&pending, SIGTERM) == 1 || sigismember(&pending, SIGINT) == 1);
}

}  // namespace

Supervision::Watch::Watch(Supervision& supervision, std::vector<const Pulse*> pulses) : supervision_(supervision) {
  const Lock lock(supervision.mutex_);
  supervision.processor_times_.resize(pulses.size());
  supervision.pulses_ = std::move(pulses);
}

Supervision::Watch::~Watch() {
  const Lock lock(supervision_.mutex_);
  supervision_.pulses_.clear();
}

Supervision::Supervision()
    : socket_(variable("NOTIFY_SOCKET")),
      interval_(step_interval()),
      worker_("supervise", bell_, [this] { return step(); }) {}

void Supervision::ready(const std::string& status) {
  const Lock lock(mutex_);
  is_ready_ = true;
  notify("READY=1\nSTATUS=" + printable(status));
}

void Supervision::stopping() {
  const Lock lock(mutex_);
  if (!stop_began_) stop_began_ = std::chrono::steady_clock::now();
  notify("STOPPING=1");
}

Duration Supervision::step() {
  const Lock lock(mutex_);
  const auto now = std::chrono::steady_clock::now();
  if (!stop_began_ && is_stop_pending()) stop_began_ = now;
  if (stop_began_ && now - *stop_began_ >= stop_max) {
    log::warn(
        "Stopped without waiting longer for the disk. No acknowledged write is lost, but deliveries may be repeated");
    _exit(0);
  }
  // A migration or a repair takes as long as the data is large.
  if (!is_ready_) notify("EXTEND_TIMEOUT_USEC=30000000");
  if (!is_hung()) notify("WATCHDOG=1");
  return interval_;
}

// A long piece of work that computes, such as a repair, is no hang, and nor is waiting for it: a restart would only
// begin it again.
bool Supervision::is_hung() {
  bool any_waits = false;
  bool any_computes = false;
  for (std::size_t index = 0; index < pulses_.size(); ++index) {
    const auto used = pulses_[index]->processor_time();
    const bool computes = std::exchange(processor_times_[index], used) != used;
    if (pulses_[index]->busy_for() > interval_) (computes ? any_computes : any_waits) = true;
  }
  return any_waits && !any_computes;
}

// This datagram is all of sd_notify(3). Debian has no static libsystemd for the released binary.
void Supervision::notify(const std::string& message) const {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (socket_.empty() || socket_.size() > sizeof address.sun_path) return;
  socket_.copy(address.sun_path, socket_.size());
  if (socket_.starts_with('@')) address.sun_path[0] = '\0';
  const Descriptor sender(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  sendto(sender.get(), message.data(), message.size(), MSG_NOSIGNAL, reinterpret_cast<const sockaddr*>(&address),
         static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + socket_.size()));
}

}  // namespace outboxd
