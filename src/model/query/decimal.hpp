#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "json/view.hpp"

struct bignum_st;

namespace outboxd {

/// An exact decimal number that keeps its places, so that 12.00 + 0.5 is 12.50.
class Decimal {
 public:
  /// Zero.
  Decimal();
  /// Throws `number_out_of_range` if the JSON number has digits past `limits::decimal_places_max`.
  explicit Decimal(JsonView number);

  Decimal& operator+=(const Decimal& other);
  /// The same as adding `Decimal(number)`, and much quicker for one of few digits.
  void add(JsonView number);
  /// Rounded to `more_places_max` places more than it has, of which only those are kept that are needed.
  Decimal divided_by(std::int64_t count, int more_places_max) const;
  /// With no exponent, and as many places as the operand that had most.
  JsonText to_json() const;

  /// Whether one JSON number is a whole multiple of another, which is not zero.
  static bool is_multiple(JsonView number, JsonView divisor);

 private:
  using Integer = std::unique_ptr<bignum_st, void (*)(bignum_st*)>;

  Integer all_units() const;

  /// The number is `(units_ + small_units_) / 10^places_`.
  Integer units_;
  std::int64_t small_units_ = 0;
  std::int64_t places_ = 0;
};

}  // namespace outboxd
