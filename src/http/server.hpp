#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <list>
#include <mutex>
#include <thread>

#include "base/time.hpp"
#include "http/http_protocol.hpp"

namespace outboxd {

/// Serves each connection on a thread of its own, so that waiting and idle ones hold up no other. Past the limit on
/// connections it answers 503 at once.
class Server {
 public:
  /// With `tls`, which must outlive it, it speaks HTTPS only.
  Server(Descriptor listener, Handler handler, const TlsContext* tls = nullptr);
  ~Server();

  /// Accepts nothing more, and closes idle connections. Requests that have been read are still answered.
  void stop_intake();
  /// Waits for those up to `grace`, then cuts their connections.
  void stop(Duration grace);

 private:
  struct Client {
    Connection connection;
    std::thread thread;
  };

  void accept_clients();
  void admit(Descriptor socket);
  void turn_away(Descriptor socket);
  void serve(std::list<Client>::iterator client);

  Descriptor listener_;
  const TlsContext* tls_;
  HttpProtocol protocol_;
  std::atomic<bool> stopping_ = false;
  std::mutex mutex_;
  std::condition_variable left_;
  std::list<Client> clients_;
  /// Each client that leaves joins the thread of the one before.
  std::thread last_to_leave_;
  std::deque<Descriptor> turned_away_;
  std::thread acceptor_;
};

}  // namespace outboxd
