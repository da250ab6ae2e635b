#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/problem.hpp"
#include "http/exchange.hpp"

namespace outboxd {

/// A request's line and headers as cpp-httplib has parsed them, held to the rules that it leaves out.
class RequestHead {
 public:
  struct Field {
    std::string_view name;
    std::string_view value;
  };

  /// The text of `fields` must outlive it. Throws a `Problem` if the head leaves in doubt where the request ends or
  /// whom it is for.
  RequestHead(std::string method, std::string target, Request::Query query, bool is_http_1_0,
              std::vector<Field> fields);

  std::string_view method() const { return method_; }
  /// The path and query, also of a target in absolute form; or `*`.
  std::string_view target() const { return target_; }
  const Request::Query& query() const { return query_; }
  bool is_http_1_0() const { return is_http_1_0_; }

  /// Repeated lines are joined by commas, in no certain order.
  std::optional<std::string> header(std::string_view name) const;
  /// Whether the header is a list that holds `word`, in any case.
  bool lists(std::string_view name, std::string_view word) const;

  bool is_chunked() const { return is_chunked_; }
  /// Zero if the body is chunked.
  std::size_t body_bytes() const { return body_bytes_; }

 private:
  enum class Repeats { never, if_equal };

  /// The value of a header that is no list. Throws a `Problem` if it is repeated in a way that is not allowed.
  std::optional<std::string_view> single(std::string_view name, Repeats allowed) const;
  void move_host_out_of_target();
  void check_framing();

  std::string method_;
  std::string target_;
  Request::Query query_;
  /// From a target in absolute form, where it overrides `Host`.
  std::optional<std::string> authority_;
  bool is_http_1_0_;
  std::vector<Field> fields_;
  bool is_chunked_ = false;
  std::size_t body_bytes_ = 0;
};

/// Throws `not_implemented` for a method that is not served.
void check_method(std::string_view method);

Problem not_valid_http(std::string_view cause);

/// In any case.
bool is_same_word(std::string_view left, std::string_view right);

}  // namespace outboxd
