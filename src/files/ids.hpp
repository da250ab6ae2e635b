#pragma once

#include <string>
#include <vector>

#include "json/view.hpp"

namespace outboxd {

/// One part is the id. Several are joined with `~`, such that different parts never give the same id. Empty if all are.
std::string joined_id(const std::vector<std::string>& parts);

/// A digest of the record's fields, in whatever order they stand. Stored ids depend on it, so it must never change.
std::string id_from_content(JsonView record);

}  // namespace outboxd
