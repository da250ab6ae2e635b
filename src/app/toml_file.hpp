#pragma once

#include <map>
#include <set>
#include <string>

#include "base/problem.hpp"
#include "json/view.hpp"

namespace outboxd {

/// What came of the `${VARIABLE}`s in a file.
struct FileVariables {
  std::set<std::string> used;
  /// The top-level keys that were left out, each with its first variable that is not set.
  std::map<std::string, Problem> unset;
};

/// A TOML file as JSON, with keys in the order written and each `${VARIABLE}` in a string filled from the environment.
/// `$${` stands for `${`.
JsonText read_toml_file(const std::string& path, FileVariables& variables);
/// The same for its text. Errors call it `name`.
JsonText read_toml_text(const std::string& name, std::string_view text, FileVariables& variables);

}  // namespace outboxd
