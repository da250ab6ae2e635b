#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace outboxd {

/// What was given on the command line, by option name.
struct Arguments {
  std::map<std::string, std::vector<std::string>> values;

  bool has(const std::string& name) const { return values.contains(name); }
  std::optional<std::string> get(const std::string& name) const {
    return has(name) ? std::optional(values.at(name).back()) : std::nullopt;
  }
};

}  // namespace outboxd
