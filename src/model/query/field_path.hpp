#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/record.hpp"

namespace outboxd {

/// What a path can reach: a record that lies elsewhere, or with `data` alone an event's data.
struct RecordView {
  JsonView data;
  std::string_view id;
  WallTime created_at;
  WallTime updated_at;

  static RecordView of(const Record& record) {
    return {record.data.view(), record.id, record.created_at, record.updated_at};
  }
};

/// A dotted path such as `lines.0.sku` or `lines.*.sku`, or one of a record's own times.
class FieldPath {
 public:
  /// Every name is one in the data.
  static FieldPath in_data(std::string_view text);
  /// `@created_at` and `@updated_at` are the record's times, as text.
  static FieldPath in_record(std::string_view text);
  /// The record's id, which settles every order.
  static FieldPath id();

  const std::string& text() const { return text_; }
  const std::vector<std::string>& steps() const { return steps_; }
  bool is_time() const { return source_ == Source::created_at || source_ == Source::updated_at; }
  bool has_wildcard() const;
  bool has_empty_step() const;
  /// Why this cannot stand where one value is needed, as in a sort or an index.
  std::optional<std::string> flaw_as_single() const;
  bool operator==(const FieldPath&) const = default;

  /// For a path without a wildcard. The value may lie in `scratch`.
  std::optional<JsonView> value_in(const RecordView& record, std::string& scratch) const;
  /// Whether any value at this path passes. A `*` stands for each element of a list, and for each member of an object
  /// that has none of that name.
  bool any_in(const RecordView& record, const std::function<bool(JsonView)>& passes) const;

 private:
  enum class Source { data, id, created_at, updated_at };

  Source source_ = Source::data;
  std::string text_;
  std::vector<std::string> steps_;
};

/// An object's member, or a list's element by its number.
std::optional<JsonView> step_into(JsonView parent, std::string_view step);

}  // namespace outboxd
