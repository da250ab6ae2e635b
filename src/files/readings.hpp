#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace outboxd {

/// One of the two notations of writing a type. Numbers: with a decimal point, or a decimal comma. Dates: the day first,
/// or the month first.
enum class Notation { first, second };

inline constexpr Notation decimal_point = Notation::first;
inline constexpr Notation decimal_comma = Notation::second;
inline constexpr Notation day_first = Notation::first;
inline constexpr Notation month_first = Notation::second;

/// What a text means under each notation. Empty where it means nothing.
struct Readings {
  std::string first;
  std::string second;
  /// For a number, its currency sign. For a date, what stands between its day and month.
  std::string mark;

  const std::string& under(Notation notation) const { return notation == Notation::first ? first : second; }
  bool is_empty() const { return first.empty() && second.empty(); }
  /// It means two different things, as `1.200` and `1/2/2026` do.
  bool is_doubtful() const { return !first.empty() && !second.empty() && first != second; }
  /// The one notation under which it means something.
  std::optional<Notation> notation_shown() const {
    if (first.empty() == second.empty()) return std::nullopt;
    return first.empty() ? Notation::second : Notation::first;
  }
};

/// As JSON numbers, which keep every digit but leading zeros. Their range is not checked.
Readings read_number(std::string_view text);

/// As `YYYY-MM-DD`.
Readings read_date(std::string_view text);

std::optional<bool> read_boolean(std::string_view text);

}  // namespace outboxd
