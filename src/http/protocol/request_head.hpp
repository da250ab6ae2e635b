#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "http/connection.hpp"

namespace outboxd {

/// A request's line and headers as they were sent. cpp-httplib parses them too, but it does not bound their sum, and
/// its copy of the values is percent-decoded and in no order.
class RequestHead {
 public:
  /// Takes the head off the connection. Throws a `Problem` if it is too long, or leaves in doubt where the request ends
  /// or whom it is for.
  explicit RequestHead(Connection& connection);
  RequestHead(const RequestHead&) = delete;

  std::string_view method() const { return method_; }
  /// The path and query, also of a target in absolute form; or `*`.
  std::string_view target() const { return target_; }
  bool is_http_1_0() const { return is_http_1_0_; }

  /// Repeated lines are joined by commas.
  std::optional<std::string> header(std::string_view name) const;
  /// Whether the header is a list that holds `word`, in any case.
  bool lists(std::string_view name, std::string_view word) const;

  bool is_chunked() const { return is_chunked_; }
  /// Zero if the body is chunked.
  std::size_t body_bytes() const { return body_bytes_; }

  /// The head without the headers that the library would act on before it asks us.
  std::string for_library() const;

 private:
  struct Field {
    std::string_view name;
    std::string_view value;
    /// With its line break.
    std::string_view line;
  };

  void read_request_line(std::string_view line);
  void read_target(std::string_view target);
  void split_fields();
  void check_single_fields() const;
  void read_framing();

  std::string method_;
  std::string target_;
  /// From a target in absolute form, where it overrides `Host`.
  std::optional<std::string> authority_;
  bool is_http_1_0_ = false;
  std::string lines_;
  std::vector<Field> fields_;
  bool is_chunked_ = false;
  std::size_t body_bytes_ = 0;
};

Problem not_valid_http(std::string_view cause);

/// Waits until the connection's input starts with a whole line, and gives that with its CRLF. Throws a `Problem` if it
/// breaks off, has a control character or is longer than `bytes_max`.
std::string_view await_line(Connection& connection, std::size_t bytes_max);

}  // namespace outboxd
