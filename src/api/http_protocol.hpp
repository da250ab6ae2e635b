#pragma once

#include <memory>

#include "api/connection.hpp"
#include "api/exchange.hpp"

namespace outboxd {

/// Speaks HTTP/1.1 on connections that someone else accepts. Callable from any thread.
class HttpProtocol {
 public:
  explicit HttpProtocol(Handler handler);
  ~HttpProtocol();

  /// Reads one request and answers it. Returns false if the connection is of no further use.
  bool serve_one(Connection& connection, bool is_last);

 private:
  class Library;
  std::unique_ptr<Library> library_;
};

}  // namespace outboxd
