// What the fuzz targets share. Each may meet the refusals that its parser documents; any other exception, a sanitizer's
// report or a broken `expect` is a finding.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

namespace outboxd::test {

/// Defined by each target.
void fuzz(std::string_view input);

/// The input's first line, and the rest.
inline std::pair<std::string_view, std::string_view> split_line(std::string_view input) {
  const std::size_t end = input.find('\n');
  return {input.substr(0, end), end == std::string_view::npos ? "" : input.substr(end + 1)};
}

}  // namespace outboxd::test
