#pragma once

#include <cstdint>
#include <stdexcept>

namespace outboxd {

/// Counts the work of one check, so that the same record is given up on at the same point on any machine.
class WorkBudget {
 public:
  struct Exhausted : std::exception {};

  /// For applying one keyword. Reading a byte costs one unit.
  static constexpr std::size_t step = 16;

  explicit WorkBudget(std::size_t most) : most_(most) {}

  void spend(std::size_t units) {
    if ((spent_ += units) > most_) throw Exhausted();
  }
  std::size_t spent() const { return spent_; }

 private:
  std::size_t most_;
  std::size_t spent_ = 0;
};

}  // namespace outboxd
