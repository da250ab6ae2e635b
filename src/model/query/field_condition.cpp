#include "model/query/field_condition.hpp"

#include <fmt/core.h>

#include <re2/re2.h>
#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "json/content.hpp"
#include "json/difference.hpp"
#include "json/writer.hpp"
#include "model/limits.hpp"
#include "model/query/time_spans.hpp"

namespace outboxd {
namespace {

using Operator = FieldCondition::Operator;

constexpr std::string_view needs_time = R"(needs a date or an RFC 3339 time, such as "2026-03-14T09:26:53Z")";

/// In a URL that was typed by hand, the `+` of an offset has become a space.
std::optional<WrittenTime> read_operand_time(JsonView operand) {
  constexpr std::size_t offset_bytes = std::string_view("+01:00").size();
  if (!operand.is(JsonType::string)) return std::nullopt;
  std::string text = operand.string();
  if (auto time = WrittenTime::read(text)) return time;
  if (text.size() < offset_bytes || text[text.size() - offset_bytes] != ' ') return std::nullopt;
  text[text.size() - offset_bytes] = '+';
  return WrittenTime::read(text);
}

/// As a group of totals names it: `2027-01`.
std::optional<TimeRange> read_month(JsonView operand, const Zone& zone) {
  const auto first_day = operand.is(JsonType::string) ? WrittenTime::read(operand.string() + "-01") : std::nullopt;
  if (!first_day || first_day->form != WrittenTime::Form::date) return std::nullopt;
  const auto month = zone.span_around(first_day->start_in(zone), TimeUnit::month);
  // The colon follows every digit.
  return TimeRange{{month.start}, {month.end - 1ms, ":"}};
}

/// As text, it would be in no order with the days that it means.
bool is_ill_written_date(JsonView bound) {
  static const RE2 forms(R"((\d{4}-\d\d?-\d\d?|\d\d?[-./]\d\d?[-./]\d{4})([T ]\d\d?:\d\d.*)?)");
  return bound.is(JsonType::string) && RE2::FullMatch(bound.string(), forms);
}

void sort_and_join(std::vector<TimeRange>& ranges) {
  std::ranges::sort(ranges, std::less(), &TimeRange::first);
  std::vector<TimeRange> joined;
  for (TimeRange& range : ranges) {
    if (joined.empty() || joined.back().last < range.first) {
      joined.push_back(std::move(range));
    } else {
      joined.back().last = std::max(joined.back().last, range.last);
    }
  }
  ranges = std::move(joined);
}

bool is_comparison(Operator test) { return test >= Operator::greater; }
bool is_equality(Operator test) { return test == Operator::equal || test == Operator::one_of; }
bool is_about_times(Operator test) { return test == Operator::after || test == Operator::before; }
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
  if (test == Operator::exists || test == Operator::filled) {
    if (!operands.front().is(JsonType::boolean)) return R"(needs true or false after "exists")";
    needs_value_ = needs_value_ || operands.front().is_true();
    (operands.front().is_true() ? wanted_ : unwanted_).push_back({test});
    return std::nullopt;
  }
  if (test == Operator::contains && !path_.is_in_data()) {
    if (path_.is_source()) return "is a name, not a list";
    return path_.is_time() ? "is a time, not a list" : "is an id, not a list; prefix takes the start of one";
  }
  if ((test == Operator::unequal || test == Operator::contains) && operands.front().is(JsonType::object)) {
    return fmt::format(R"(needs a plain value after "{}")", test == Operator::unequal ? "not" : "contains");
  }

  Test added{test};
  for (const JsonView operand : operands) {
    if (auto complaint = add_operand(added, operand)) return complaint;
  }
  std::ranges::sort(added.keys);
  added.keys.erase(std::unique(added.keys.begin(), added.keys.end()), added.keys.end());
  sort_and_join(added.times);
  needs_value_ = needs_value_ || test != Operator::unequal;
  (test == Operator::unequal ? unwanted_ : wanted_).push_back(std::move(added));
  return std::nullopt;
}

std::optional<std::string> FieldCondition::add_operand(Test& test, JsonView operand) const {
  if (path_.is_id() && !is_about_times(test.test)) {
    if (operand.is(JsonType::array) || operand.is(JsonType::object)) return "is an id, and needs a string or a number";
    test.bound = JsonWriter().value(operand.string()).take_json();
    test.keys.push_back(key_of_string(operand.string()));
  } else if (const auto time = read_operand_time(operand)) {
    test.times.push_back(time->range_in(zone_));
  } else if (const auto month = read_month(operand, zone_)) {
    test.times.push_back(*month);
    if (path_.is_time() || is_about_times(test.test)) return std::nullopt;
    // A record may hold that very text.
    test.bound = JsonText(operand);
    test.keys.push_back(key_of(operand));
  } else if (path_.is_time() || is_about_times(test.test)) {
    return std::string(needs_time);
  } else if (is_comparison(test.test) && !operand.is(JsonType::number) && !operand.is(JsonType::string)) {
    return "can only be compared with a number or a string";
  } else {
    test.bound = JsonText(operand);
    test.keys.push_back(key_of(operand));
  }
  return std::nullopt;
}

std::optional<std::string> FieldCondition::contradiction() const {
  if (asks(unwanted_, Operator::exists) || asks(unwanted_, Operator::filled)) {
    if (path_.is_id() || path_.is_time()) return "asks for no value, but every record has one";
    if (needs_value_ && asks(unwanted_, Operator::exists)) return "asks both for a value and for none";
  }
  const std::string_view name = path_.text();
  if (name == "@seq" || name.starts_with("@created_at:") || name.starts_with("@updated_at:")) {
    return "names no field. A filter knows @id, @source, @created_at and @updated_at, and takes a date for its whole "
           "day";
  }
  for (const Test& each : wanted_) {
    if (is_comparison(each.test) && path_.is_in_data() && is_ill_written_date(each.bound.view())) {
      return fmt::format("is compared with {}, which is no date such as 2027-01-05", quote(each.bound.view().string()));
    }
  }
  const auto compares_with = [this](bool numbers) {
    return std::ranges::any_of(wanted_, [&](const Test& each) {
      return is_comparison(each.test) && each.bound.view().is(JsonType::number) == numbers;
    });
  };
  if (compares_with(true) && compares_with(false))
    return "is compared with a number and a string, and no value is both";
  return std::nullopt;
}

bool FieldCondition::asks(const std::vector<Test>& tests, Operator test) {
  return std::ranges::count(tests, test, &Test::test) > 0;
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
    return std::ranges::all_of(wanted_, [&](const Test& test) { return passes(test, value); });
  };
  const auto is_unwanted = [this](JsonView value) {
    return std::ranges::any_of(unwanted_, [&](const Test& test) { return passes(test, value); });
  };
  return (!needs_value_ || path_.any_in(record, is_wanted)) &&
         (unwanted_.empty() || !path_.any_in(record, is_unwanted));
}

bool FieldCondition::passes(const Test& test, JsonView value) const {
  if (test.test == Operator::exists) return true;
  if (test.test == Operator::filled) return !is_blank(value);
  if (test.test == Operator::contains) {
    return std::ranges::any_of(value.elements(), [&](JsonView element) { return is_listed(test, element); });
  }
  if (!is_comparison(test.test)) return is_listed(test, value);
  const auto order = compare(value, test);
  return order && (*order == 0 ? takes_equal(test.test) : (*order > 0) == is_lower_bound(test.test));
}

bool FieldCondition::is_listed(const Test& test, JsonView value) const {
  if (const auto time = test.times.empty() ? std::nullopt : WrittenTime::read(value)) {
    const TimeRange range = time->range_in(zone_);
    const auto next = std::ranges::lower_bound(test.times, range.first, std::less(), &TimeRange::last);
    return next != test.times.end() && range.compare(*next) == 0;
  }
  return std::ranges::binary_search(test.keys, path_.is_id() ? key_of_string(value.string()) : key_of(value));
}

std::optional<int> FieldCondition::compare(JsonView value, const Test& test) const {
  const auto time = path_.is_id() && test.times.empty() ? std::nullopt : WrittenTime::read(value);
  if (!test.times.empty() && time) return time->range_in(zone_).compare(test.times.front());
  if (test.keys.empty()) return std::nullopt;
  const JsonView bound = test.bound.view();
  if (value.type() != bound.type() || (is_blank(value) && !is_blank(bound))) return std::nullopt;
  if (value.is(JsonType::number)) return compare_json_numbers(value.text(), bound.text());
  return (time ? time->sorting_text() : value.string()).compare(bound.string());
}

std::optional<std::vector<std::string>> FieldCondition::allowed_keys() const {
  if (asks(unwanted_, Operator::exists)) return std::vector{key_of(std::nullopt)};
  if (asks(unwanted_, Operator::filled)) {
    return std::vector{key_of(std::nullopt), key_of(JsonView::trusted("null")), key_of_string("")};
  }
  const auto equality =
      std::ranges::find_if(wanted_, [](const Test& each) { return is_equality(each.test) && each.times.empty(); });
  return equality == wanted_.end() ? std::nullopt : std::optional(equality->keys);
}

std::optional<std::vector<KeySpan>> FieldCondition::allowed_spans(bool descending) const {
  std::optional<std::vector<KeySpan>> all;
  for (const Test& test : wanted_) {
    // An id's key is its text, even where that is a time.
    if ((!is_comparison(test.test) && !is_equality(test.test)) || (path_.is_id() && !test.times.empty())) continue;
    auto own = joined(is_comparison(test.test) ? spans_beyond(test, descending) : spans_of(test, descending));
    all = all ? common_to(*all, own) : std::move(own);
  }
  return all;
}

std::vector<KeySpan> FieldCondition::spans_of(const Test& test, bool descending) const {
  std::vector<KeySpan> spans;
  spans.reserve(test.keys.size() + 2 * test.times.size());
  for (const std::string& key : test.keys) spans.push_back(KeySpan::between({key}, {key}, descending));
  for (const auto& [first, last] : test.times) {
    for (KeySpan& span : spans_of_times(first.time, last.time, zone_of_keys(), descending)) {
      spans.push_back(std::move(span));
    }
  }
  return spans;
}

std::vector<KeySpan> FieldCondition::spans_beyond(const Test& test, bool descending) const {
  const bool is_lower = is_lower_bound(test.test);
  std::vector<KeySpan> spans;
  if (!test.times.empty()) {
    const auto& [first, last] = test.times.front();
    const WallTime edge = is_lower == takes_equal(test.test) ? first.time : last.time;
    spans = is_lower ? spans_of_times(edge, {}, zone_of_keys(), descending)
                     : spans_of_times({}, edge, zone_of_keys(), descending);
  }
  if (test.keys.empty()) return spans;
  KeyEdge edge{test.keys.front(), takes_equal(test.test)};
  if (edge.start.size() > limits::key_value_bytes_max) edge = {edge.start.substr(0, limits::key_value_bytes_max)};
  // A key's first byte is its type, and a comparison holds only within one.
  const KeyEdge type{edge.start.substr(0, 1)};
  spans.push_back(is_lower ? KeySpan::between(edge, type, descending) : KeySpan::between(type, edge, descending));
  return spans;
}

}  // namespace outboxd
