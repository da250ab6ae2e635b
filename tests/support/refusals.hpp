#pragma once

#include <string>

#include "base/problem.hpp"

namespace outboxd::test {

/// The text that `work` gives, or the code and the field of the `Problem` that it throws, so that a table holds both.
template <typename Work>
std::string result_or_refusal(Work work) try {
  return work();
} catch (const Problem& problem) {
  return std::string(problem.code.name) + (problem.field.empty() ? "" : " at " + problem.field);
}

}  // namespace outboxd::test
