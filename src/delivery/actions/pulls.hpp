#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/mutex.hpp"
#include "delivery/lane/workers.hpp"

namespace outboxd {

class Dispatcher;
class Random;
class Store;

/// What a worker can do with a destination of kind `pull`. Each change is on disk when its call returns. Each call
/// throws `not_found` if there is no such destination, and `destination_conflict` if it is of another kind. Callable
/// from any thread.
class Pulls {
 public:
  Pulls(Store& store, Random& random, Dispatcher& dispatcher)
      : store_(store), random_(random), dispatcher_(dispatcher) {}

 private:
  Store& store_;
  Random& random_;
  Dispatcher& dispatcher_;
};

}  // namespace outboxd
