#pragma once

#include <string>
#include <string_view>

#include "base/problem.hpp"
#include "http/connection.hpp"

namespace outboxd {

/// Lets cpp-httplib read one request's head, a line at a time, within the limit on the whole head.
class HeadGate {
 public:
  /// `library_decodes_values`: whether it percent-decodes the values of headers.
  HeadGate(Connection& connection, bool library_decodes_values);

  /// How many bytes it moved; negative past the end of the head. Throws as `await_line` does.
  long read(char* into, std::size_t /*size*/) {
    if (line_.empty() && !admit_line()) return -1;
    // It asks for a byte at a time.
    *into = line_.front();
    line_.remove_prefix(1);
    return 1;
  }

  /// The library gives no reason for a refusal, but stops at the line that is at fault.
  Problem explain_refusal() const;

 private:
  enum class Part { nothing, request_line, header, end };

  bool admit_line();
  std::string_view take_line();

  Connection& connection_;
  const bool library_decodes_values_;
  Part admitted_ = Part::nothing;
  std::size_t room_;
  /// What is unread of the admitted line: in the connection's buffer, or in `escaped_`.
  std::string_view line_;
  std::string escaped_;
};

/// Waits until the connection's input starts with a whole line, and gives that with its CRLF. Throws a `Problem` if it
/// breaks off, has a control character or is longer than `bytes_max`.
std::string_view await_line(Connection& connection, std::size_t bytes_max);

}  // namespace outboxd
