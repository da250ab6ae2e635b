#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "base/files.hpp"
#include "http/tls.hpp"

namespace outboxd {

/// One client's socket. Reads block, so an idle connection costs no wake-ups. One thread uses it, but for
/// what is marked as callable from any.
class Connection {
 public:
  using Time = std::chrono::steady_clock::time_point;

  /// How long a connection may stay silent, and how long a request may take beyond what its size allows for.
  static constexpr std::chrono::seconds patience{60};
  /// How far a client may fall behind while it holds what others are waiting for.
  static constexpr std::chrono::seconds stall_max{10};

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

  /// From now on `receive` and `write` fail if the client is `stall_max` behind at a time when `others_wait`. An empty
  /// function ends that.
  void hurry_while(std::function<bool()> others_wait);

  /// After this reply, the client will be silent for seconds.
  void note_poll() { has_polled_ = true; }
  /// It has polled, and any further request will show on the socket.
  bool may_rest() const { return has_polled_ && input_.empty() && !(tls_ && tls_->holds_input()); }

  /// Ends the connection after this reply, so that a body that was refused is not read to its end.
  void stop_reading() { stopped_reading_ = true; }
  /// Call it last. After `stop_reading` it lets the client read the reply first: closing with unread input would reset
  /// the connection.
  void finish();

  /// From any thread: ends waiting for input, and with `output` for the client to read too.
  void interrupt(bool output) const;
  /// From any thread: since when it has been idle for long enough to make room for another. In the future if it has
  /// not.
  Time spare_since() const { return spare_since_; }
  /// From any thread: ends it, unless a request has begun since `spare_since` gave that time.
  bool evict(Time spare_since);
  bool is_evicted() const { return spare_since() == evicted; }

 private:
  static constexpr Time busy = Time::max();
  static constexpr Time evicted = Time::max() - std::chrono::seconds(1);

  /// False if it was evicted first.
  bool become_busy() { return spare_since_.exchange(busy) != evicted; }
  long fill();
  /// Repeats a read or a write that runs out of time, for as long as the client may be waited for.
  template <typename Step>
  long persist(Step step);
  /// How long one read or write blocks.
  void set_stint(std::chrono::seconds stint);

  Descriptor socket_;
  std::unique_ptr<TlsSession> tls_;
  std::vector<char> buffer_;
  std::string_view input_;
  Time deadline_;
  std::atomic<Time> spare_since_;
  std::chrono::seconds stint_{};
  std::function<bool()> others_wait_;
  Time stalled_at_;
  bool stopped_reading_ = false;
  bool has_polled_ = false;
};

}  // namespace outboxd
