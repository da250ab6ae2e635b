// HTTP/1.1 on a connection that the server has accepted. cpp-httplib parses each request and writes each reply; the
// rest of this folder bounds what it is shown, and the memory that requests hold.
#pragma once

#include <memory>

#include "http/capacity.hpp"
#include "http/connection.hpp"
#include "http/exchange.hpp"

namespace outboxd {

/// Callable from any thread.
class HttpProtocol {
 public:
  explicit HttpProtocol(Handler handler, Capacity capacity = {});
  ~HttpProtocol();

  /// Reads one request and answers it. Returns false if the connection is of no further use.
  bool serve_one(Connection& connection, bool is_last);

 private:
  class Library;

  std::unique_ptr<Library> library_;
};

/// A whole reply that ends its connection, for one whose request is never read.
std::string last_words(const Problem& problem);

}  // namespace outboxd
