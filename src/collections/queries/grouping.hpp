#pragma once

#include <optional>
#include <string>

#include "base/zone.hpp"
#include "model/query/sort_key.hpp"

namespace outboxd {

/// One term of `group_by`: a field, or as in `at:day` the stretch of the calendar that holds its time.
class Grouping {
 public:
  /// Throws `invalid_parameter` for a record's own time with a unit that is none.
  Grouping(const SortTerm& term, Zone zone);

  /// Finds the record's group and adds that to `key`. Returns the value if it is neither blank nor the time that is
  /// needed; the record then counts as having none.
  std::optional<JsonView> place(const RecordView& record, std::string& key);
  /// What the group of the record last placed is called. Valid as long as that record, and until the next.
  JsonView name();
  /// Whether equal values may be spelled differently.
  bool has_spellings() const { return !unit_; }

 private:
  std::optional<JsonView> place_in_calendar(const RecordView& record, std::string& key);
  void refuse_if_unit_is_misspelled(const RecordView& record);

  SortTerm term_;
  Zone zone_;
  /// What stands before the last colon, if there is one.
  std::optional<FieldPath> timed_;
  std::optional<TimeUnit> unit_;

  std::optional<JsonView> value_;
  /// Records that lie together were mostly made together, so the last one's span often serves again.
  TimeSpan span_{};
  bool has_time_ = false;
  std::string scratch_;
};

}  // namespace outboxd
