#include "model/query/decimal.hpp"

#include <fmt/core.h>
#include <openssl/bn.h>

#include <algorithm>
#include <optional>
#include <string>

#include "base/expect.hpp"
#include "base/problem.hpp"
#include "base/text.hpp"
#include "model/limits.hpp"

namespace outboxd {
namespace {

/// OpenSSL's integers fail only where memory runs out.
void must(int succeeded) { expect(succeeded != 0, "there is memory for a number"); }

void read_digits(BIGNUM* into, const std::string& digits) { must(BN_dec2bn(&into, digits.c_str())); }

void append_zeros(BIGNUM* number, std::int64_t zeros) {
  for (; zeros > 0; --zeros) must(BN_mul_word(number, 10));
}

/// The power of ten of the last digit that is not zero.
std::int64_t last_place(const NumberParts& parts) { return parts.exponent - std::ssize(parts.digits); }

/// Trailing zeros included. Negative where the exponent moves the point past the last digit.
std::int64_t written_places(std::string_view number) {
  const auto mark = std::min(number.find_first_of("eE"), number.size());
  const auto point = number.find('.');
  const auto places = static_cast<std::int64_t>(point == std::string_view::npos ? 0 : mark - point - 1);
  if (mark == number.size()) return places;
  const auto exponent = parse_integer(number.substr(mark + (number[mark + 1] == '+' ? 2 : 1))).value_or(0);
  return places - std::clamp<std::int64_t>(exponent, -(1LL << 60), 1LL << 60);
}

/// The JSON number times 10^places, if that is whole and fits.
std::optional<std::int64_t> small_units_of(std::string_view number, std::int64_t places) {
  constexpr std::int64_t digits_max = 18;
  const bool is_negative = number.starts_with('-');
  if (is_negative) number.remove_prefix(1);
  const std::size_t point = std::min(number.find('.'), number.size());
  if (static_cast<std::int64_t>(point) + places > digits_max) return std::nullopt;
  std::int64_t units = 0;
  for (std::size_t at = 0; at < number.size(); ++at) {
    if (at == point) continue;
    if (number[at] < '0' || number[at] > '9' || (at > point && --places < 0)) return std::nullopt;
    units = units * 10 + (number[at] - '0');
  }
  for (; places > 0; --places) units *= 10;
  return is_negative ? -units : units;
}

}  // namespace

Decimal::Decimal() : units_(BN_new(), BN_free) { must(units_ ? 1 : 0); }

Decimal::Decimal(JsonView number) : Decimal() {
  const NumberParts parts = split_json_number(number.text());
  if (-last_place(parts) > limits::decimal_places_max || parts.exponent > limits::decimal_places_max) {
    throw Problem(code::number_out_of_range, fmt::format("The number {} has more than {} decimal places",
                                                         quote(number.text()), limits::decimal_places_max));
  }
  places_ = std::clamp<std::int64_t>(written_places(number.text()), 0, limits::decimal_places_max);
  if (parts.sign == 0) return;
  read_digits(units_.get(), parts.digits);
  append_zeros(units_.get(), places_ + last_place(parts));
  BN_set_negative(units_.get(), parts.sign < 0 ? 1 : 0);
}

Decimal::Integer Decimal::all_units() const {
  Integer units(BN_new(), BN_free);
  must(units ? 1 : 0);
  read_digits(units.get(), std::to_string(small_units_));
  must(BN_add(units.get(), units.get(), units_.get()));
  return units;
}

void Decimal::add(JsonView number) {
  const auto units = small_units_of(number.text(), places_);
  std::int64_t sum = 0;
  if (units && !__builtin_add_overflow(small_units_, *units, &sum)) {
    small_units_ = sum;
  } else {
    *this += Decimal(number);
  }
}

Decimal Decimal::divided_by(std::int64_t count, int more_places_max) const {
  Decimal divisor;
  divisor.small_units_ = count;
  const Integer units = all_units();
  const int is_negative = BN_is_negative(units.get());
  BN_set_negative(units.get(), 0);
  // One more digit, to round by.
  append_zeros(units.get(), more_places_max + 1);
  Decimal quotient;
  BIGNUM* result = quotient.units_.get();
  const std::unique_ptr<BN_CTX, void (*)(BN_CTX*)> scratch(BN_CTX_new(), BN_CTX_free);
  must(scratch ? BN_div(result, nullptr, units.get(), divisor.all_units().get(), scratch.get()) : 0);
  must(BN_add_word(result, 5));
  quotient.places_ = places_ + more_places_max + 1;
  do {
    BN_div_word(result, 10);
  } while (--quotient.places_ > places_ && BN_mod_word(result, 10) == 0);
  BN_set_negative(result, is_negative);
  return quotient;
}

Decimal& Decimal::operator+=(const Decimal& other) {
  units_ = all_units();
  small_units_ = 0;
  append_zeros(units_.get(), other.places_ - places_);
  places_ = std::max(places_, other.places_);
  const Integer addend = other.all_units();
  append_zeros(addend.get(), places_ - other.places_);
  must(BN_add(units_.get(), units_.get(), addend.get()));
  return *this;
}

JsonText Decimal::to_json() const {
  const std::unique_ptr<char, void (*)(char*)> digits(BN_bn2dec(all_units().get()),
                                                      [](char* text) { OPENSSL_free(text); });
  must(digits ? 1 : 0);
  std::string text = digits.get();
  const std::size_t first = text.starts_with('-') ? 1 : 0;
  const auto places = static_cast<std::size_t>(places_);
  if (text.size() - first <= places) text.insert(first, places + 1 - (text.size() - first), '0');
  if (places > 0) text.insert(text.size() - places, 1, '.');
  return JsonText::trusted(std::move(text));
}

bool Decimal::is_multiple(JsonView number, JsonView divisor) {
  const NumberParts whole = split_json_number(number.text());
  const NumberParts step = split_json_number(divisor.text());
  if (whole.sign == 0) return true;
  if (last_place(whole) < last_place(step)) return false;
  const Decimal dividend(number);
  const Decimal modulus(divisor);
  append_zeros(dividend.units_.get(), modulus.places_ - dividend.places_);
  append_zeros(modulus.units_.get(), dividend.places_ - modulus.places_);
  const std::unique_ptr<BN_CTX, void (*)(BN_CTX*)> scratch(BN_CTX_new(), BN_CTX_free);
  const Decimal rest;
  must(scratch ? BN_mod(rest.units_.get(), dividend.units_.get(), modulus.units_.get(), scratch.get()) : 0);
  return BN_is_zero(rest.units_.get()) != 0;
}

}  // namespace outboxd
