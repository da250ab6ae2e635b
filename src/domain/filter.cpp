#include "domain/filter.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "domain/limits.hpp"

namespace outboxd {
namespace {

bool is_pattern(std::string pattern, bool for_index) {
  std::ranges::replace(pattern, '*', 'x');
  if (for_index) return is_name(pattern);
  return pattern.size() <= limits::type_bytes_max && std::ranges::all_of(split(pattern, '.'), is_name);
}

/// Empty unless both are numbers or both are strings.
std::optional<int> compare(JsonView left, JsonView right) {
  if (left.type() != right.type()) return std::nullopt;
  if (left.is(JsonType::number)) return compare_json_numbers(left.text(), right.text());
  if (left.is(JsonType::string)) return left.string().compare(right.string());
  return std::nullopt;
}

}  // namespace

bool json_equal(JsonView left, JsonView right) { return left.text() == right.text() || compare(left, right) == 0; }

Filter Filter::read(Fields& fields, bool for_index) {
  Filter filter;
  filter.for_index_ = for_index;
  const char* list = for_index ? "collections" : "events";
  filter.patterns_ = fields.strings(list).value_or(std::vector<std::string>{"*"});
  if (filter.patterns_.empty()) throw fields.invalid(list, R"(must not be empty; ["*"] takes everything)");
  for (const std::string& pattern : filter.patterns_) {
    if (!is_pattern(pattern, for_index)) {
      throw fields.invalid(list, fmt::format("holds {}, which is not a name or a pattern with *", quote(pattern)));
    }
  }
  if (const auto where = fields.object("where")) {
    filter.where_ = JsonText(*where);
    for (const auto& [path, wanted] : where->members()) filter.read_conditions(fields, path.string(), wanted);
  }
  return filter;
}

void Filter::read_conditions(const Fields& fields, const std::string& path, JsonView wanted) {
  static constexpr std::array<std::pair<std::string_view, Test>, 7> operators{{{"not", Test::unequal},
                                                                               {"in", Test::one_of},
                                                                               {"exists", Test::exists},
                                                                               {"gt", Test::greater},
                                                                               {"gte", Test::at_least},
                                                                               {"lt", Test::less},
                                                                               {"lte", Test::at_most}}};
  if (!wanted.is(JsonType::object)) {
    conditions_.push_back({path, Test::equal, JsonText(wanted)});
    return;
  }
  const auto refuse = [&](std::string_view complaint) { return fields.invalid("where." + path, complaint); };
  if (wanted.members().empty()) throw refuse("needs a value or an operator");
  for (const auto& [key, operand] : wanted.members()) {
    const std::string name = key.string();
    const auto* known = std::ranges::find_if(operators, [&](const auto& each) { return each.first == name; });
    if (known == operators.end()) {
      throw refuse(
          fmt::format("has {}, which is none of not, in, exists, gt, gte, lt, lte; reach into an object with "
                      "a dotted path",
                      quote(name)));
    }
    const Test test = known->second;
    if (test == Test::unequal && operand.is(JsonType::object)) throw refuse("needs a plain value after \"not\"");
    if (test == Test::one_of && !operand.is(JsonType::array)) throw refuse("needs a list after \"in\"");
    if (test == Test::exists && !operand.is(JsonType::boolean)) throw refuse("needs true or false after \"exists\"");
    if (test >= Test::greater && !compare(operand, operand)) {
      throw refuse("can only be compared with a number or a string");
    }
    conditions_.push_back({path, test, JsonText(operand)});
  }
}

Filter Filter::from_json(JsonView json) {
  Fields fields(json);
  return read(fields, json.find("collections").has_value());
}

JsonText Filter::to_json() const {
  JsonWriter out;
  out.begin_object().field(for_index_ ? "collections" : "events", patterns_).field("where", where_).end_object();
  return out.take_json();
}

bool Filter::takes(const Event& event) const {
  if (for_index_) return event.about_record && takes_name(std::string_view(event.type).substr(0, event.type.find('.')));
  return takes_name(event.type) && (conditions_.empty() || conditions_hold(event.data()));
}

bool Filter::takes_record(std::string_view collection, JsonView data) const {
  return takes_collection(collection) && conditions_hold(data);
}

bool Filter::takes_collection(std::string_view collection) const {
  if (for_index_) return takes_name(collection);
  return std::ranges::any_of(std::array{"snapshot", "created", "updated"},
                             [&](const char* verb) { return takes_name(fmt::format("{}.{}", collection, verb)); });
}

bool Filter::takes_name(std::string_view type_or_collection) const {
  const bool own = is_own_type(type_or_collection);
  return std::ranges::any_of(patterns_, [&](const std::string& pattern) {
    return (!own || is_own_type(pattern)) && matches_pattern(pattern, type_or_collection);
  });
}

bool Filter::conditions_hold(JsonView data) const {
  return std::ranges::all_of(conditions_, [&](const Condition& condition) { return condition.holds(data); });
}

bool Filter::Condition::holds(JsonView data) const {
  const auto value = data.at_path(path);
  const auto equals = [&](JsonView other) { return value && json_equal(*value, other); };
  const auto order = value && test >= Test::greater ? compare(*value, operand.view()) : std::nullopt;
  switch (test) {
    case Test::equal: return equals(operand.view());
    case Test::unequal: return !equals(operand.view());
    case Test::one_of: return std::ranges::any_of(operand.view().elements(), equals);
    case Test::exists: return value.has_value() == operand.view().is_true();
    case Test::greater: return order && *order > 0;
    case Test::at_least: return order && *order >= 0;
    case Test::less: return order && *order < 0;
    case Test::at_most: return order && *order <= 0;
  }
  return false;
}

}  // namespace outboxd
