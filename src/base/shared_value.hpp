#pragma once

#include <utility>

#include "base/mutex.hpp"

namespace outboxd {

/// A value that one thread may replace while others read it.
template <typename Value>
class SharedValue {
 public:
  explicit SharedValue(Value value = {}) : value_(std::move(value)) {}

  Value get() const EXCLUDES(mutex_) {
    const Lock lock(mutex_);
    return value_;
  }

  void set(Value value) EXCLUDES(mutex_) {
    const Lock lock(mutex_);
    value_ = std::move(value);
  }

 private:
  mutable Mutex mutex_;
  Value value_ GUARDED_BY(mutex_);
};

}  // namespace outboxd
