#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "model/record.hpp"

namespace outboxd {

/// What a path can reach: a record that lies elsewhere, or with `data` alone an event's data.
struct RecordView {
  JsonView data;
  std::string_view id;
  WallTime created_at;
  WallTime updated_at;
  /// Empty for the box's own.
  std::string_view source;

  static RecordView of(const Record& record) {
    return {record.data.view(), record.id, record.created_at, record.updated_at, record.source()};
  }
};

/// A dotted path such as `lines.0.sku` or `lines.*.sku`, which `follow_path` reads; or a record's id, times or source.
class FieldPath {
 public:
  /// Every name is one in the data.
  static FieldPath in_data(std::string_view text);
  /// `@id`, `@created_at`, `@updated_at` and `@source` are the record's own, as text. `.@id` is a field of the data.
  static FieldPath in_record(std::string_view text);
  /// The record's id, which settles every order.
  static FieldPath id() { return in_record("@id"); }

  /// As it was written.
  const std::string& text() const { return text_; }
  /// Within the data.
  const std::string& path() const { return path_; }
  /// The most levels that it can go down.
  std::size_t steps() const;
  bool is_in_data() const { return source_ == Source::data; }
  bool is_id() const { return source_ == Source::id; }
  /// Only a copy has one.
  bool is_source() const { return source_ == Source::owner; }
  bool is_time() const { return source_ == Source::created_at || source_ == Source::updated_at; }
  /// A dot at the very end is part of a name, as in `Art.Nr.`
  bool has_empty_name() const;
  /// Why this cannot stand where one value is needed, as in a sort or an index.
  std::optional<std::string> flaw_as_single() const;
  bool operator==(const FieldPath& other) const { return source_ == other.source_ && path_ == other.path_; }

  /// For one that `is_time`.
  WallTime time_in(const RecordView& record) const;
  /// For a path without a wildcard. The value may lie in `scratch`.
  std::optional<JsonView> value_in(const RecordView& record, std::string& scratch) const;
  /// Whether any value at this path passes. A `*` stands for each element of a list, and for each member of an object
  /// that has none of that name.
  bool any_in(const RecordView& record, const std::function<bool(JsonView)>& passes) const;

 private:
  enum class Source { data, id, created_at, updated_at, owner };

  Source source_ = Source::data;
  std::string text_;
  std::string path_;
};

}  // namespace outboxd
