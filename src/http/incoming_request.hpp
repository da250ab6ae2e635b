// For the HTTP protocol alone: it brings Boost.Beast with it.
#pragma once

#include <boost/beast/http/basic_parser.hpp>

#include "http/body_budget.hpp"
#include "http/connection.hpp"
#include "http/exchange.hpp"

namespace outboxd {

/// A request as it comes off a connection. Its body is read only if the handler asks for it.
class IncomingRequest final : public Request, private boost::beast::http::basic_parser<true> {
 public:
  IncomingRequest(Connection& connection, BodyBudget& budget);
  ~IncomingRequest() override;

  /// Reads the request line and headers. Throws a `Problem` unless they are sound.
  void read_head();

  std::string_view method() const override { return method_; }
  std::string_view target() const override { return target_; }
  std::optional<std::string> header(const char* name) const override;
  void stream_body(std::size_t bytes_max, Code too_large, std::string_view what, const Take& take) override;
  std::string read_body(std::size_t bytes_max, Code too_large, std::string_view what) override;

  bool is_http_1_0() const { return version_ == 10; }
  /// Whether what follows on the connection is the next request.
  bool is_read_to_end() const { return is_done() && !is_faulty_; }
  bool wants_keep_alive() const { return is_header_done() && keep_alive(); }

 private:
  using Error = boost::beast::error_code;
  using Text = boost::beast::string_view;
  using Length = boost::optional<std::uint64_t>;

  /// Parses some more, receiving if need be.
  Error advance();

  // What the parser calls.
  void on_request_impl(boost::beast::http::verb verb, Text method, Text target, int version, Error& error) override;
  void on_field_impl(boost::beast::http::field field, Text name, Text value, Error& error) override;
  std::size_t on_body_impl(Text bytes, Error& error) override;
  std::size_t on_chunk_body_impl(std::uint64_t left, Text bytes, Error& error) override;
  void on_response_impl(int /*status*/, Text /*reason*/, int /*version*/, Error& /*error*/) override {}
  void on_header_impl(Error& /*error*/) override {}
  void on_body_init_impl(const Length& /*length*/, Error& /*error*/) override {}
  void on_chunk_header_impl(std::uint64_t /*size*/, Text /*extensions*/, Error& /*error*/) override {}
  void on_finish_impl(Error& /*error*/) override {}

  Connection& connection_;
  BodyBudget& budget_;
  std::size_t budgeted_ = 0;

  std::string method_;
  std::string target_;
  int version_ = 11;
  /// `name:value` and a line break, for each.
  std::string headers_;
  std::size_t head_bytes_ = 0;
  std::size_t declared_bytes_ = 0;
  bool expects_continue_ = false;
  bool is_compressed_ = false;
  bool has_doubtful_coding_ = false;
  bool is_faulty_ = false;
  /// The part of the body that the last `advance` came to.
  std::string_view piece_;
};

}  // namespace outboxd
