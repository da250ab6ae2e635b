#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>

#include "support/fakes.hpp"

namespace outboxd::test {

/// Every choice of a seed. The box has randomness of its own, so that what it draws changes none of them.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : random_(~seed) {}

  std::int64_t below(std::int64_t limit) {
    return static_cast<std::int64_t>(random_.next() % static_cast<std::uint64_t>(limit));
  }
  bool one_in(std::int64_t sides) { return below(sides) == 0; }
  Duration up_to(Duration most) { return Duration(below(most.count() + 1)); }

  template <typename Choice>
  Choice one_of(std::initializer_list<Choice> choices) {
    return among(choices);
  }

  /// `choices` is not empty.
  template <typename Choices>
  auto& among(Choices& choices) {
    return *std::next(std::begin(choices), below(std::ssize(choices)));
  }

  Random& random() { return random_; }

 private:
  SeededRandom random_;
};

}  // namespace outboxd::test
