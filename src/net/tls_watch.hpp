#pragma once

#include <memory>

struct ssl_st;

namespace outboxd {

/// In TLS 1.3 a client's handshake ends before the server has judged its certificate. A server that refuses it may just
/// hang up, which looks like a request that went unanswered. This tells the two apart. Used only on the event loop.
class TlsWatch {
 public:
  /// Takes a new connection whose handshake has just ended.
  void begin(ssl_st* connection);

  /// The server asked for a certificate, and has sent nothing since to show that it went on.
  bool is_unanswered() const { return answered_ && !*answered_; }

 private:
  /// Shared with the connection, since either may outlive the other.
  std::shared_ptr<bool> answered_;
};

}  // namespace outboxd
