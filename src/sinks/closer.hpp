#pragma once

#include <future>
#include <list>
#include <memory>

#include "base/mutex.hpp"

namespace outboxd {

/// Destroys things whose destructors may block, in the background. It waits for them only when it is destroyed itself.
class BackgroundCloser {
 public:
  /// `thing` has no other owner. Callable from any thread.
  void close(std::shared_ptr<void> thing) EXCLUDES(mutex_);

 private:
  Mutex mutex_;
  std::list<std::future<void>> closing_ GUARDED_BY(mutex_);
};

}  // namespace outboxd
