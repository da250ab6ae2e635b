#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/problem.hpp"
#include "model/query/field_condition.hpp"

namespace outboxd {

/// The filter language, and the one place that decides a match, for lists and destinations alike. An empty one takes
/// everything. Whatever reads one throws `invalid_field`, with the path at fault. In JSON, a path that starts with a
/// dot holds only the names of fields, however odd: `.$or`, `.@created_at`.
class Where {
 public:
  Where() = default;
  /// `zone` places dates, and times that have no offset.
  explicit Where(Zone zone) : zone_(std::move(zone)) {}

  static Where of_records(JsonView json, Zone zone = box_zone());
  /// For a destination.
  static Where of_events(JsonView json);

  /// Adds `where.NAME=text`, where the name is a path with an optional `[operator]`. A word in brackets is always
  /// taken for one.
  void add_short_form(std::string_view name, const std::string& text);

  bool empty() const { return conditions_.empty() && choices_.empty(); }
  /// `write` is what `changed` is judged by.
  bool holds(const RecordView& record, const Transition* write = nullptr) const;
  bool asks_changed() const;
  /// Each of these holds for every match.
  const std::vector<FieldCondition>& conditions() const { return conditions_; }

 private:
  enum class Subject { records, events };

  void read_member(const std::string& name, JsonView wanted, Subject subject, const std::string& place);
  void read_choice(JsonView alternatives, Subject subject, const std::string& place);
  std::size_t size() const;
  void refuse_if_too_large() const;

  Zone zone_ = box_zone();
  std::vector<FieldCondition> conditions_;
  /// Each `$or`, with its alternatives.
  std::vector<std::vector<Where>> choices_;
};

}  // namespace outboxd
