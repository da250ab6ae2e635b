#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/query/sort_key.hpp"
#include "model/query/written_time.hpp"

namespace outboxd {

/// A record's data on both sides of the write that an event tells of.
struct Transition {
  JsonView before;
  JsonView after;
};

/// What is asked of the value at one path, such as `{"gte":100,"lt":500}`.
class FieldCondition {
 public:
  /// `filled` is like `exists`, but takes a blank for no value.
  enum class Operator {
    equal,
    unequal,
    one_of,
    exists,
    filled,
    contains,
    greater,
    at_least,
    less,
    at_most,
    after,
    before
  };

  /// Empty for a name that is none of `operator_names`.
  static std::optional<Operator> operator_named(std::string_view name);
  static constexpr std::string_view operator_names = "not, in, exists, contains, gt, gte, lt, lte, after, before";

  /// `zone` places dates, and times that have no offset.
  FieldCondition(FieldPath path, Zone zone) : path_(std::move(path)), zone_(std::move(zone)) {}

  /// Asks this too. `operands` has one value, or for the tests of equality any number of alternatives. Returns what is
  /// wrong with them, if anything.
  std::optional<std::string> add(Operator test, const std::vector<JsonView>& operands);

  /// Why no record could pass, whatever its values.
  std::optional<std::string> contradiction() const;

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
  /// Where their keys lie in a column of that direction, if anything bounds them. The spans are in order, and apart.
  std::optional<std::vector<KeySpan>> allowed_spans(bool descending) const;

 private:
  struct Test {
    Operator test;
    /// Of the operands that are no dates or times, sorted.
    std::vector<std::string> keys;
    /// Those that are, in order and apart.
    std::vector<TimeRange> times;
    /// For a comparison with anything else.
    JsonText bound;
  };

  static bool asks(const std::vector<Test>& tests, Operator test);
  std::optional<std::string> add_operand(Test& test, JsonView operand) const;

  bool passes(const Test& test, JsonView value) const;
  bool is_listed(const Test& test, JsonView value) const;
  /// Empty unless the value is of the bound's kind.
  std::optional<int> compare(JsonView value, const Test& test) const;
  bool is_changed_by(const Transition& write) const;

  std::vector<KeySpan> spans_of(const Test& test, bool descending) const;
  std::vector<KeySpan> spans_beyond(const Test& test, bool descending) const;
  /// A record's own times are never local ones.
  Zone zone_of_keys() const { return path_.is_time() ? Zone() : zone_; }

  FieldPath path_;
  Zone zone_;
  std::optional<bool> changed_;
  /// Some value has to pass all of these.
  std::vector<Test> wanted_;
  bool needs_value_ = false;
  /// No value may pass any of these.
  std::vector<Test> unwanted_;
};

}  // namespace outboxd
