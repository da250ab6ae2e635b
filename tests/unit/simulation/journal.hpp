#pragma once

#include <fmt/core.h>

#include <string>
#include <vector>

namespace outboxd::test {

/// What a seed has done, and the first promise that the box broke. Nothing here throws, since a lane would catch what
/// a receiver threw; the run ends after the step.
class Journal {
 public:
  /// With `is_aloud`, each line is printed as it comes.
  explicit Journal(bool is_aloud) : is_aloud_(is_aloud) {}

  template <typename... Arguments>
  void note(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    add(fmt::vformat(format, fmt::make_format_args(arguments...)));
  }

  /// The text says what is wrong if it does not hold. Returns `holds`.
  template <typename... Arguments>
  bool demand(bool holds, fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    if (!holds) fail(fmt::vformat(format, fmt::make_format_args(arguments...)));
    return holds;
  }

  bool has_fault() const { return !fault_.empty(); }

  /// The fault, and then the last lines before it. Empty if there is none.
  std::string report() const;

 private:
  void add(std::string line);
  void fail(std::string fault);

  bool is_aloud_;
  std::vector<std::string> lines_;
  std::string fault_;
};

}  // namespace outboxd::test
