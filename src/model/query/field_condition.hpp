#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/query/sort_key.hpp"

namespace outboxd {

/// A record's data on both sides of the write that an event tells of.
struct Transition {
  JsonView before;
  JsonView after;
};

/// What is asked of the value at one path, such as `{"gte":100,"lt":500}`.
class FieldCondition {
 public:
  enum class Operator { equal, unequal, one_of, exists, contains, greater, at_least, less, at_most, after, before };

  /// Empty for a name that is none of `operator_names`.
  static std::optional<Operator> operator_named(std::string_view name);
  static constexpr std::string_view operator_names = "not, in, exists, contains, gt, gte, lt, lte, after, before";

  explicit FieldCondition(FieldPath path) : path_(std::move(path)) {}

  /// Asks this too. `operands` has one value, or for the tests of equality any number of alternatives. Returns what is
  /// wrong with them, if anything.
  std::optional<std::string> add(Operator test, const std::vector<JsonView>& operands);

  /// Asks too whether the write changed the value.
  void ask_changed(bool changed) { changed_ = changed; }
  bool asks_changed() const { return changed_.has_value(); }

  const FieldPath& path() const { return path_; }
  /// Under a wildcard, one and the same value has to pass every test, and `not` means that none is equal.
  /// Without a `write`, nothing has changed.
  bool holds(const RecordView& record, const Transition* write = nullptr) const;

  // For choosing and searching an index. Each may allow more than `holds` does, and never less.

  /// The keys of all the values that can pass, if they can be listed.
  std::optional<std::vector<std::string>> allowed_keys() const;
  /// Where their keys lie in a column of that direction, if a comparison bounds them.
  std::optional<KeySpan> allowed_span(bool descending) const;

 private:
  struct Test {
    Operator test;
    /// For the tests of equality, sorted.
    std::vector<std::string> keys;
    /// For a comparison. For `after` and `before`, an `instant_text`.
    JsonText bound;

    bool passes(JsonView value) const;
    std::optional<KeySpan> span(bool descending) const;
  };

  bool is_changed_by(const Transition& write) const;

  FieldPath path_;
  std::optional<bool> changed_;
  /// Some value has to pass all of these.
  std::vector<Test> wanted_;
  bool needs_value_ = false;
  /// No value may pass any of these.
  std::vector<Test> unwanted_;
};

}  // namespace outboxd
