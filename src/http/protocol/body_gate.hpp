#pragma once

#include "http/protocol/request_head.hpp"

namespace outboxd {

/// Lets cpp-httplib read one request's body and no byte of the next. The library decodes chunks, but takes `0x2` or
/// `2z` for a size and bounds no trailer, so each such line is checked before it passes.
class BodyGate {
 public:
  BodyGate(Connection& connection, const RequestHead& head);

  /// How many bytes it moved; negative past the end of the body, and if that breaks off or is ill-formed.
  long read(char* into, std::size_t size);
  bool is_at_end() const { return next_ == Part::none && passable_ == 0; }

 private:
  enum class Part { chunk, chunk_end, trailer, none, broken };

  /// Makes the next part passable.
  void admit_next();

  Connection& connection_;
  Part next_;
  std::size_t passable_;
  std::size_t trailer_room_;
};

}  // namespace outboxd
