#pragma once

#include <string>
#include <vector>

#include "sqlite/database.hpp"

namespace outboxd {

/// The marks of the boxes that a collection's copies have passed through, whether it is followed or mirrored here.
/// Sending it to one of them would make a loop.
std::vector<std::string> boxes_behind(Database& database, const std::string& collection);

}  // namespace outboxd
