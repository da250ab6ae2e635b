#pragma once

#include <atomic>

#include "base/mutex.hpp"
#include "http/server.hpp"

namespace outboxd {

/// A server that answers before the box is ready, since a repair or a rebuild of the queue may take longer than a
/// supervisor waits. Until it is opened, `/healthz` gives 200 and `/readyz` 503, and other requests wait a while.
class StartGate {
 public:
  StartGate(Descriptor listener, const TlsContext* tls);
  ~StartGate();

  /// From now on `handler` answers everything. What it uses must outlive this.
  void open(Handler handler) EXCLUDES(mutex_);
  Server& server() { return server_; }

 private:
  Reply answer(Request& request) EXCLUDES(mutex_);

  /// Written once, before `is_open_`.
  Handler handler_;
  std::atomic<bool> is_open_ = false;
  Mutex mutex_;
  Condition settled_;
  bool is_settled_ GUARDED_BY(mutex_) = false;
  int waiting_ GUARDED_BY(mutex_) = 0;
  Server server_;
};

}  // namespace outboxd
