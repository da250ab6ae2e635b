#pragma once

#include <optional>
#include <set>
#include <string>

#include "base/problem.hpp"
#include "json/view.hpp"

namespace outboxd {

/// What came of the `${VARIABLE}`s in a file.
struct FileVariables {
  std::set<std::string> used;
  /// The first that is not set under `[destinations]`. It is an error only to what uses the destinations.
  std::optional<Problem> unset_in_destinations;
  /// The same for `[sources]`.
  std::optional<Problem> unset_in_sources;
};

/// A TOML file as JSON, with keys in the order written and each `${VARIABLE}` in a string filled from the environment.
/// `$${` stands for `${`.
JsonText read_toml_file(const std::string& path, FileVariables& variables);

}  // namespace outboxd
