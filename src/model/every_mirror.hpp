#pragma once

#include "model/event.hpp"

namespace outboxd {

/// As an entry's target: each mirror whose filter takes it, and no other destination. No destination has this id.
inline constexpr DestinationId every_mirror{0};

}  // namespace outboxd
