#pragma once

#include "http/body_budget.hpp"
#include "http/connection.hpp"
#include "http/exchange.hpp"

namespace outboxd {

/// Speaks HTTP/1.1 on connections that someone else accepts. Callable from any thread.
class HttpProtocol {
 public:
  explicit HttpProtocol(Handler handler) : handler_(std::move(handler)) {}

  /// Reads one request and answers it. Returns false if the connection is of no further use.
  bool serve_one(Connection& connection, bool is_last);

 private:
  Handler handler_;
  BodyBudget budget_;
};

/// A whole reply that ends its connection, for one whose request is never read.
std::string last_words(const Problem& problem);

}  // namespace outboxd
