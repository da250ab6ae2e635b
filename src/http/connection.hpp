#pragma once

#include <chrono>
#include <memory>
#include <string_view>
#include <vector>

#include "base/files.hpp"
#include "http/tls.hpp"

namespace outboxd {

/// One client's socket. Reads block, so an idle connection costs no wake-ups. One thread uses it, but for `interrupt`.
class Connection {
 public:
  /// How long a connection may stay silent, and how long a request may take beyond what its size allows for.
  static constexpr std::chrono::seconds patience{60};

  explicit Connection(Descriptor socket);

  int socket() const { return socket_.get(); }

  /// Shakes hands, after which all that is read and written is encrypted. If that fails, the connection stays plain.
  TlsSession::Handshake start_tls(const TlsContext& context);

  /// Waits for the first byte of a request, and starts its deadline. False if the client has gone or stayed silent.
  bool await_request();
  /// What has been received and not consumed. Valid until the next `receive`.
  std::string_view input() const { return input_; }
  void consume(std::size_t bytes) { input_.remove_prefix(bytes); }
  /// Waits for more input, and adds it. False at the end of input, on an error and past the deadline.
  bool receive();

  bool write(std::string_view bytes);
  bool is_peer_there() const;

  /// Ends the connection after this reply, so that a body that was refused is not read to its end.
  void stop_reading() { stopped_reading_ = true; }
  /// Call it last. After `stop_reading` it lets the client read the reply first: closing with unread input would reset
  /// the connection.
  void finish();

  /// From any thread: ends waiting for input, and with `output` for the client to read too.
  void interrupt(bool output) const;

 private:
  long fill();

  Descriptor socket_;
  std::unique_ptr<TlsSession> tls_;
  std::vector<char> buffer_;
  std::string_view input_;
  std::chrono::steady_clock::time_point deadline_;
  bool stopped_reading_ = false;
};

}  // namespace outboxd
