#pragma once

#include <atomic>
#include <deque>
#include <list>
#include <thread>

#include "base/mutex.hpp"
#include "base/time.hpp"
#include "http/capacity.hpp"
#include "http/protocol/http_protocol.hpp"
#include "http/resting_connections.hpp"

namespace outboxd {

/// Serves each connection on a thread of its own, so that waiting and idle ones hold up no other. At the limit on
/// connections, the one that has been idle longest makes room; if none is spare, it answers 503 at once. A
/// poller's connection rests between its requests, and does not count meanwhile.
class Server {
 public:
  /// With `tls`, which must outlive it, it speaks HTTPS only.
  Server(Descriptor listener, Handler handler, const TlsContext* tls = nullptr, Capacity capacity = {});
  ~Server();

  /// Accepts nothing more, and closes idle connections. Requests that have been read are still answered.
  void stop_intake() EXCLUDES(mutex_);
  /// Waits for those up to `grace`, then cuts their connections.
  void stop(Duration grace) EXCLUDES(mutex_);

 private:
  struct Client {
    std::unique_ptr<Connection> connection;
    std::thread thread;
  };

  void accept_clients();
  void admit(Descriptor socket) EXCLUDES(mutex_);
  /// `is_new` unless it has rested.
  void start(std::unique_ptr<Connection> connection, bool is_new) REQUIRES(mutex_);
  bool make_room() REQUIRES(mutex_);
  void turn_away(Descriptor socket) REQUIRES(mutex_);
  void serve(std::list<Client>::iterator client, bool is_new) EXCLUDES(mutex_);

  Descriptor listener_;
  const TlsContext* tls_;
  const int connections_max_;
  HttpProtocol protocol_;
  std::atomic<bool> stopping_ = false;
  RestingConnections resting_{listener_.get()};
  Mutex mutex_;
  Condition left_;
  std::list<Client> clients_ GUARDED_BY(mutex_);
  /// Each client that leaves joins the thread of the one before.
  std::thread last_to_leave_ GUARDED_BY(mutex_);
  std::deque<Descriptor> turned_away_ GUARDED_BY(mutex_);
  std::thread acceptor_;
};

}  // namespace outboxd
