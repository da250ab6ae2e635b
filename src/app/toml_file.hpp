#pragma once

#include <set>
#include <string>

#include "base/json.hpp"

namespace outboxd {

/// A TOML file as JSON, with keys in the order written and each `${VARIABLE}` in a string filled from the environment.
/// `$${` stands for `${`. Adds the names of the variables to `variables_used`.
JsonText read_toml_file(const std::string& path, std::set<std::string>& variables_used);

}  // namespace outboxd
