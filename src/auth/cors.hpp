#pragma once

#include <string>
#include <vector>

#include "base/mutex.hpp"
#include "http/exchange.hpp"
#include "json/fields.hpp"

namespace outboxd {

/// The origins whose web pages may call the API. Callable from any thread.
class Origins {
 public:
  /// Reads `origins`, each as a browser writes it. Throws a `Problem` for one that no browser would send.
  static std::vector<std::string> read(Fields& fields);

  explicit Origins(std::vector<std::string> origins) : origins_(std::move(origins)) {}

  void replace(std::vector<std::string> origins) EXCLUDES(mutex_);
  bool empty() const EXCLUDES(mutex_);
  bool allows(const std::string& origin) const EXCLUDES(mutex_);

 private:
  mutable Mutex mutex_;
  std::vector<std::string> origins_ GUARDED_BY(mutex_);
};

/// Answers those pages' preflight requests, and lets them read the handler's replies, refusals included.
Handler with_cors(Handler handler, const Origins& origins);

}  // namespace outboxd
