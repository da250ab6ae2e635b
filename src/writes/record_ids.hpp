#pragma once

#include <string>

#include "base/random.hpp"
#include "base/time.hpp"

namespace outboxd {

/// For a record that was given none. They sort in the order in which they were made. Callable from any thread.
std::string new_record_id(WallTime now, Random& random);

}  // namespace outboxd
