#pragma once

#include "model/limits.hpp"

namespace outboxd {

/// What one server's clients may take together. No two servers share any of it.
struct Capacity {
  int connections = limits::connections_max;
  std::size_t body_bytes = limits::body_budget_bytes;
};

}  // namespace outboxd
