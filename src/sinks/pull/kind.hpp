#pragma once

#include <memory>

#include "model/kind.hpp"

namespace outboxd {

/// A destination whose receivers ask for its events. The lane leases them out itself: see `Workers`.
std::shared_ptr<const Kind> make_pull_kind();

}  // namespace outboxd
