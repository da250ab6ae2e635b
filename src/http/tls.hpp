#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <string_view>

#include "base/shared_value.hpp"
#include "base/time.hpp"

struct ssl_ctx_st;
struct ssl_st;

namespace outboxd {

/// Paths of PEM files.
struct TlsFiles {
  std::string certificate;
  std::string key;
};

/// The server's certificate and key. Callable from any thread.
class TlsContext {
 public:
  /// Throws a `Problem` that names the file that is unreadable, or says that the two do not belong together.
  explicit TlsContext(const TlsFiles& files);

  /// Sessions that begin from now on get the other's certificate.
  void adopt(const TlsContext& other) { context_.set(other.context_.get()); }
  WallTime expires_at() const;

 private:
  friend class TlsSession;

  SharedValue<std::shared_ptr<ssl_ctx_st>> context_;
};

/// The server's side of TLS on one socket, which must outlive it. One thread at a time.
class TlsSession {
 public:
  using Deadline = std::chrono::steady_clock::time_point;
  enum class Handshake { done, plain_http, failed };
  static constexpr long timed_out = -2;

  /// The socket does not block while this lives.
  TlsSession(const TlsContext& context, int socket);
  TlsSession(const TlsSession&) = delete;
  ~TlsSession();

  Handshake handshake(Deadline deadline);
  // Each returns how many bytes it moved: zero at the end of input, -1 on an error, and `timed_out` past the deadline.
  // After that, only the same write may follow a write.
  long read(char* into, std::size_t size, Deadline deadline);
  long write(std::string_view bytes, Deadline deadline);
  /// Some input has left the socket, and has not been read.
  bool holds_input() const;
  /// Tells the client that nothing was cut off, if that takes no waiting.
  void close();

 private:
  template <typename Step>
  long drive(Step step, Deadline deadline);

  int socket_;
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> session_;
  bool broken_ = false;
};

}  // namespace outboxd
