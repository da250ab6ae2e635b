#include "unit/simulation/journal.hpp"

#include <algorithm>
#include <span>
#include <utility>

namespace outboxd::test {
namespace {

constexpr std::size_t lines_reported = 20;

}  // namespace

void Journal::add(std::string line) {
  if (has_fault()) return;
  if (is_aloud_) fmt::print(stderr, "{}\n", line);
  lines_.push_back(std::move(line));
}

void Journal::fail(std::string fault) {
  if (!has_fault()) fault_ = std::move(fault);
}

std::string Journal::report() const {
  if (!has_fault()) return "";
  std::string text = fault_;
  for (const std::string& line : std::span(lines_).last(std::min(lines_.size(), lines_reported))) {
    text.append("\n    ").append(line);
  }
  return text;
}

}  // namespace outboxd::test
