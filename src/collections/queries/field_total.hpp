#pragma once

#include <optional>
#include <string>

#include "base/zone.hpp"
#include "model/query/decimal.hpp"
#include "model/query/field_path.hpp"

namespace outboxd {

/// The values that a total could not take.
struct InvalidValues {
  std::int64_t count = 0;
  /// The least id among their records, since the order in which records are met must not show.
  std::string id;
  /// The start of that record's value.
  std::string value;

  void add(std::string_view record, JsonView invalid);
};

/// A field, and what is asked of it.
struct Measure {
  FieldPath field;
  /// For a sum or an average.
  bool adds = false;
  bool takes_min = false;
  bool takes_max = false;
};

/// What one group's records hold in one measure's field.
class FieldTotal {
 public:
  /// For a value that is not blank. Returns by how many bytes it has grown.
  std::int64_t add(const Measure& measure, const Zone& zone, std::string_view id, JsonView value);

  // Each is null if there was no value for it.
  JsonText sum() const;
  JsonText average() const;
  const JsonText& min() const { return min_; }
  const JsonText& max() const { return max_; }

  /// Null for none.
  const InvalidValues* invalid(const Measure& measure) const;

 private:
  std::optional<Decimal> sum_;
  std::int64_t numbers_ = 0;
  JsonText min_;
  JsonText max_;
  /// Where the measure adds, all but numbers. Otherwise texts that look like numbers, which count only beside numbers.
  InvalidValues invalid_;
};

}  // namespace outboxd
