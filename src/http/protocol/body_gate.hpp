#pragma once

#include "http/connection.hpp"
#include "http/protocol/request_head.hpp"

namespace outboxd {

/// Lets cpp-httplib read one request's body and no byte of the next. The library reads the chunks' sizes and counts
/// their bytes; the gate only bounds the lines between them, and what those may hold.
class BodyGate {
 public:
  BodyGate(Connection& connection, const RequestHead& head);

  /// How many bytes it moved; negative past the end of the body, and if that breaks off or is ill-formed.
  long read(char* into, std::size_t size);
  bool is_at_end() const { return next_ == Part::none && passable_ == 0; }

 private:
  enum class Part { chunk_size, chunk_data, chunk_end, trailer, none, broken };

  /// Makes the next part passable, for a read of `wanted` bytes.
  void admit_next(std::size_t wanted);

  Connection& connection_;
  Part next_;
  std::size_t passable_;
  std::size_t trailer_room_;
};

}  // namespace outboxd
