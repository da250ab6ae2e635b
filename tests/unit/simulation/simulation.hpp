// One model of the whole box. A seed draws settings, and then steps: requests, the box's duties, faults and checks.
// Then it heals the world, and demands that all comes right.
//
//   world        the box, the calendar, and what is remembered beyond any restore
//   books        what the database should hold; `doubt` says what damage may excuse
//   application  sends requests, and enters what was acknowledged
//   parts/       one file for each feature and each fault, with its actions and its checks
#pragma once

#include <cstdint>
#include <string>

namespace outboxd::test {

struct SimulationSettings {
  int steps = 100;
  /// Prints each step on standard error.
  bool is_aloud = false;
};

/// Returns the first promise that the box broke and the last steps before that, or empty. The same seed and steps give
/// the same run.
std::string simulate(std::uint64_t seed, const SimulationSettings& settings = {});

}  // namespace outboxd::test
