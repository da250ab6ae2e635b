#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "base/mutex.hpp"
#include "http/connection.hpp"

namespace outboxd {

/// Pollers' connections between their requests. They hold no thread, and need no new handshake.
class RestingConnections {
 public:
  struct Stirring {
    bool has_new_client = false;
    /// Those that have input or have ended. They rest no longer.
    std::vector<std::unique_ptr<Connection>> woken;
  };

  /// `listener` outlives it.
  explicit RestingConnections(int listener);

  /// At the limit, the one that has rested longest is closed. Callable from any thread.
  void add(std::unique_ptr<Connection> connection) EXCLUDES(mutex_);
  /// Until one of them or the listener stirs, as that does when it is shut down.
  Stirring wait() EXCLUDES(mutex_);
  void close_all() EXCLUDES(mutex_);

 private:
  bool watch(int socket, std::uint64_t turn);
  std::unique_ptr<Connection> take(std::uint64_t turn) REQUIRES(mutex_);

  Descriptor epoll_;
  Mutex mutex_;
  std::uint64_t last_turn_ GUARDED_BY(mutex_) = 0;
  std::map<std::uint64_t, std::unique_ptr<Connection>> resting_ GUARDED_BY(mutex_);
};

}  // namespace outboxd
