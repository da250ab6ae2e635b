#pragma once

#include "http/exchange.hpp"
#include "http/protocol/body_gate.hpp"
#include "http/protocol/memory_budget.hpp"

namespace outboxd {

/// A request as its handler sees it, with the memory that its body and its reply hold.
class IncomingRequest final : public Request {
 public:
  /// Hands the whole body to its argument in pieces, reading by `read_raw`. False if it could not.
  using Decoder = std::function<bool(const Take&)>;

  /// The body is read only if the handler asks for it.
  IncomingRequest(Connection& connection, RequestHead head, MemoryBudget& bodies, MemoryBudget& replies);
  ~IncomingRequest() override;

  std::string_view method() const override { return head_.method(); }
  std::string_view target() const override { return head_.target(); }
  const Query& query() const override { return head_.query(); }
  bool is_http_1_0() const override { return head_.is_http_1_0(); }
  std::optional<std::string> header(const char* name) const override { return head_.header(name); }
  bool is_wanted() const override { return connection_.is_peer_there(); }
  void stream_body(std::size_t bytes_max, Code too_large, std::string_view what, const Take& take) override;
  std::string read_body(std::size_t bytes_max, Code too_large, std::string_view what) override;
  void allow_compression() override { allows_compression_ = true; }
  void make_room_for_reply(std::size_t bytes) override;
  void await_room_for_reply(std::size_t bytes) override;

  const RequestHead& head() const { return head_; }
  /// The body as it was sent, while the handler is reading it. Negative at any other time.
  long read_raw(char* into, std::size_t size) { return is_reading_ ? gate_.read(into, size) : -1; }
  /// Whether what follows on the connection is the next request.
  bool is_read_to_end() const { return gate_.is_at_end(); }

  /// Runs the handler, and turns what it throws into a reply. `decode` may be empty for a method that takes no body.
  Reply answer(const Handler& handler, Decoder decode);

 private:
  Reply answer_within_budget(const Handler& handler);
  bool is_repeatable() const { return method() == "GET" || method() == "HEAD"; }

  Connection& connection_;
  const RequestHead head_;
  BodyGate gate_;
  Decoder decode_;
  bool is_reading_ = false;
  bool allows_compression_ = false;
  MemoryBudget& bodies_;
  MemoryBudget& replies_;
  MemoryBudget::Share body_share_;
  MemoryBudget::Share reply_share_;
};

}  // namespace outboxd
