#pragma once

#include <fmt/core.h>

#include <string>
#include <utility>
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
    if (fault_.empty()) add(fmt::vformat(format, fmt::make_format_args(arguments...)));
  }

  /// The text says what is wrong if it does not hold. Returns `holds`.
  template <typename... Arguments>
  bool demand(bool holds, fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    if (!holds && fault_.empty()) fault_ = fmt::vformat(format, fmt::make_format_args(arguments...));
    return holds;
  }

  bool has_fault() const { return !fault_.empty(); }

  /// The fault, and then the last lines before it. Empty if there is none.
  std::string report() const {
    if (fault_.empty()) return "";
    std::string text = fault_;
    for (std::size_t at = lines_.size() - std::min(lines_.size(), lines_reported); at < lines_.size(); ++at) {
      text.append("\n    ").append(lines_[at]);
    }
    return text;
  }

 private:
  static constexpr std::size_t lines_reported = 20;

  void add(std::string line) {
    if (is_aloud_) fmt::print(stderr, "{}\n", line);
    lines_.push_back(std::move(line));
  }

  bool is_aloud_;
  std::vector<std::string> lines_;
  std::string fault_;
};

}  // namespace outboxd::test
