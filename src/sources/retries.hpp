#pragma once

#include <span>

#include "sources/arrivals.hpp"

namespace outboxd {

struct Retried {
  std::int64_t stored = 0;
  /// Given up, since their records are there already, as they would be or in a later version, or were removed since.
  std::int64_t superseded = 0;
  /// Still kept, with their new reasons.
  std::int64_t failed = 0;
};

/// Drafts these failed messages afresh and stores them, in order and in several commits.
Retried retry_failed(Store& store, const Inlet& inlet, Arrivals& arrivals, std::span<const std::int64_t> ids);

}  // namespace outboxd
