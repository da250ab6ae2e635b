#include "model/query/field_condition.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "json/difference.hpp"
#include "json/writer.hpp"
#include "model/limits.hpp"
#include "model/query/instant_text.hpp"

namespace outboxd {
namespace {

using Operator = FieldCondition::Operator;

constexpr std::string_view needs_time =
    R"(needs an RFC 3339 time, such as "2026-03-14T09:26:53Z"; in a URL, write its + as %2B)";

/// Empty unless both are numbers or both are strings.
std::optional<int> compare(JsonView left, JsonView right) {
  if (left.type() != right.type()) return std::nullopt;
  if (left.is(JsonType::number)) return compare_json_numbers(left.text(), right.text());
  if (left.is(JsonType::string)) return left.string().compare(right.string());
  return std::nullopt;
}

std::optional<JsonText> as_instant(JsonView value) {
  const auto text = value.is(JsonType::string) ? instant_text(value.string()) : std::nullopt;
  return text ? std::optional(JsonWriter().value(*text).take_json()) : std::nullopt;
}

bool is_comparison(Operator test) { return test >= Operator::greater; }
bool is_about_instants(Operator test) { return test == Operator::after || test == Operator::before; }
bool is_lower_bound(Operator test) {
  return test == Operator::greater || test == Operator::at_least || test == Operator::after;
}
bool takes_equal(Operator test) { return test == Operator::at_least || test == Operator::at_most; }

}  // namespace

std::optional<Operator> FieldCondition::operator_named(std::string_view name) {
  static constexpr auto operators = std::to_array<std::pair<std::string_view, Operator>>({
      {"not", Operator::unequal},
      {"in", Operator::one_of},
      {"exists", Operator::exists},
      {"contains", Operator::contains},
      {"gt", Operator::greater},
      {"gte", Operator::at_least},
      {"lt", Operator::less},
      {"lte", Operator::at_most},
      {"after", Operator::after},
      {"before", Operator::before},
  });
  const auto* found = std::ranges::find_if(operators, [&](const auto& each) { return each.first == name; });
  return found == operators.end() ? std::nullopt : std::optional(found->second);
}

std::optional<std::string> FieldCondition::add(Operator test, const std::vector<JsonView>& operands) {
  if (test == Operator::exists) {
    if (!operands.front().is(JsonType::boolean)) return R"(needs true or false after "exists")";
    needs_value_ = needs_value_ || operands.front().is_true();
    if (!operands.front().is_true()) unwanted_.push_back({test});
    return std::nullopt;
  }
  if (test == Operator::contains && path_.is_time()) return "is a time, not a list";
  if ((test == Operator::unequal || test == Operator::contains) && operands.front().is(JsonType::object)) {
    return fmt::format(R"(needs a plain value after "{}")", test == Operator::unequal ? "not" : "contains");
  }

  Test added{test};
  for (const JsonView operand : operands) {
    const auto value = path_.is_time() || is_about_instants(test) ? as_instant(operand) : JsonText(operand);
    if (!value) return std::string(needs_time);
    if (is_comparison(test)) {
      if (!compare(operand, operand)) return "can only be compared with a number or a string";
      added.bound = *value;
    } else {
      added.keys.push_back(key_of(value->view()));
    }
  }
  std::ranges::sort(added.keys);
  added.keys.erase(std::unique(added.keys.begin(), added.keys.end()), added.keys.end());
  // A record's own times are such text already.
  if (path_.is_time() && is_about_instants(test))
    added.test = is_lower_bound(test) ? Operator::greater : Operator::less;
  needs_value_ = needs_value_ || test != Operator::unequal;
  (test == Operator::unequal ? unwanted_ : wanted_).push_back(std::move(added));
  return std::nullopt;
}

bool FieldCondition::is_changed_by(const Transition& write) const {
  const auto values_in = [this](JsonView data) {
    std::vector<JsonView> values;
    path_.any_in({data}, [&](JsonView value) {
      values.push_back(value);
      return false;
    });
    return values;
  };
  return !std::ranges::equal(values_in(write.before), values_in(write.after), is_same_value);
}

bool FieldCondition::holds(const RecordView& record, const Transition* write) const {
  if (changed_ && *changed_ != (write != nullptr && is_changed_by(*write))) return false;
  const auto is_wanted = [this](JsonView value) {
    return std::ranges::all_of(wanted_, [&](const Test& test) { return test.passes(value); });
  };
  const auto is_unwanted = [this](JsonView value) {
    return std::ranges::any_of(unwanted_, [&](const Test& test) { return test.passes(value); });
  };
  return (!needs_value_ || path_.any_in(record, is_wanted)) &&
         (unwanted_.empty() || !path_.any_in(record, is_unwanted));
}

bool FieldCondition::Test::passes(JsonView value) const {
  const auto is_listed = [this](JsonView each) { return std::ranges::binary_search(keys, key_of(each)); };
  if (test == Operator::exists) return true;
  if (test == Operator::contains) return std::ranges::any_of(value.elements(), is_listed);
  if (!is_comparison(test)) return is_listed(value);

  std::optional<int> order;
  if (!is_about_instants(test)) {
    order = compare(value, bound.view());
  } else if (const auto instant = as_instant(value)) {
    order = compare(instant->view(), bound.view());
  }
  return order && (*order == 0 ? takes_equal(test) : (*order > 0) == is_lower_bound(test));
}

std::optional<std::vector<std::string>> FieldCondition::allowed_keys() const {
  if (std::ranges::count(unwanted_, Operator::exists, &Test::test) > 0) return std::vector{key_of(std::nullopt)};
  const auto equality = std::ranges::find_if(
      wanted_, [](const Test& each) { return each.test == Operator::equal || each.test == Operator::one_of; });
  return equality == wanted_.end() ? std::nullopt : std::optional(equality->keys);
}

std::optional<KeySpan> FieldCondition::allowed_span(bool descending) const {
  std::optional<KeySpan> all;
  for (const Test& test : wanted_) {
    const auto one = test.span(descending);
    if (one) all = all ? KeySpan{std::max(all->from, one->from), std::min(all->below, one->below)} : one;
  }
  return all;
}

std::optional<KeySpan> FieldCondition::Test::span(bool descending) const {
  if (!is_comparison(test)) return std::nullopt;
  std::string edge = key_of(bound.view());
  bool is_inside = takes_equal(test);
  if (is_about_instants(test)) {
    // Whatever its offset, a time is written with a date that is at most a day from its date in UTC.
    edge = key_of_string(date_beside(bound.view().string(), is_lower_bound(test) ? -1 : 1));
    edge.pop_back();
    is_inside = true;
  } else if (edge.size() > limits::key_value_bytes_max) {
    edge.resize(limits::key_value_bytes_max);
    is_inside = true;
  }
  if (descending) edge = reversed(std::move(edge));
  // A key's first byte is its type, and a comparison holds only within one.
  const std::string type = edge.substr(0, 1);
  if (is_lower_bound(test) != descending) return KeySpan{is_inside ? edge : past_prefix(edge), past_prefix(type)};
  return KeySpan{type, is_inside ? past_prefix(edge) : edge};
}

}  // namespace outboxd
