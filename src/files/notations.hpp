#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <tuple>

#include "files/rows.hpp"

namespace outboxd {

/// One value of a field of type `number` or `date`.
struct CellValue {
  std::int64_t line;
  const std::string& field;
  CellType type;
  std::string_view text;
  const Readings& readings;
};

/// Learns from a file's values how it writes numbers and dates. A doubtful value is read as the others in its field
/// are, or failing that, as those in the other fields are. Nothing is guessed.
class Notations {
 public:
  /// Where commas separate the cells, a point in a number is a decimal point unless the file shows otherwise.
  Notations(const ImportOptions& options, bool commas_separate)
      : options_(options), commas_separate_(commas_separate) {}

  /// False if what the value means depends on values that are still to come.
  bool learn(const CellValue& value);
  /// After the last value: throws a `LineFault` for the first that is still in doubt.
  void check_settled() const;
  /// What a value that was learnt from means. Throws a `LineFault` if it breaks its field's notation.
  const std::string& meaning(const CellValue& value) const;

 private:
  struct Example {
    std::int64_t line;
    std::string text;
    Readings readings;
  };

  struct Evidence {
    /// The first value that shows each notation.
    std::array<std::optional<Example>, 2> shown;
    /// The first that needs a verdict.
    std::optional<Example> doubt;
  };

  /// The type; a date's mark, since `31.01.2026` says nothing of `1/2/2026`; and the field.
  using Key = std::tuple<CellType, std::string, std::string>;

  static Key key_of(const CellValue& value);
  std::optional<Notation> given(const CellValue& value) const;
  std::optional<Notation> verdict(const Key& key) const;

  const ImportOptions& options_;
  bool commas_separate_;
  std::map<Key, Evidence> fields_;
  /// Of all fields together, by keys with no field.
  std::map<Key, Evidence> file_;
};

}  // namespace outboxd
