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
  /// With no exponent, and as many places as the operand that had most.
  JsonText to_json() const;

  /// Whether one JSON number is a whole multiple of another, which is not zero.
  static bool is_multiple(JsonView number, JsonView divisor);

 private:
  using Integer = std::unique_ptr<bignum_st, void (*)(bignum_st*)>;

  /// The number is `units_ / 10^places_`.
  Integer units_;
  std::int64_t places_ = 0;
};

}  // namespace outboxd
