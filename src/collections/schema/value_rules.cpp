#include "collections/schema/value_rules.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <memory>
#include <set>

#include "base/problem.hpp"
#include "base/text.hpp"
#include "model/query/decimal.hpp"
#include "model/query/sort_key.hpp"
#include "model/query/written_time.hpp"

namespace outboxd {
namespace {

constexpr std::size_t operand_shown_bytes = 200;

void need(bool holds, const char* complaint) {
  if (!holds) throw std::invalid_argument(complaint);
}

std::string shown(JsonView operand) { return printable(clip(operand.text(), operand_shown_bytes)); }

/// A rule that values of any other type pass.
ValueRule for_type(JsonType type, std::string complaint, std::function<bool(JsonView, WorkBudget&)> holds) {
  return {[type, holds = std::move(holds)](JsonView value, WorkBudget& budget) {
            if (!value.is(type)) return true;
            budget.spend(value.text().size());
            return holds(value, budget);
          },
          std::move(complaint)};
}

/// The same for two values exactly if JSON Schema calls them equal: the order of members does not count.
std::string identity_of(JsonView value, WorkBudget& budget) {
  budget.spend(WorkBudget::step + value.text().size());
  // A time has one key for all its spellings.
  if (value.is(JsonType::string)) return key_of_string(value.string());
  if (!value.is(JsonType::array) && !value.is(JsonType::object)) return key_of(value);
  std::vector<std::string> parts;
  for (const auto& [name, member] : value.members())
    parts.push_back(key_of_string(name.string()) + identity_of(member, budget));
  std::ranges::sort(parts);
  for (const JsonView element : value.elements()) parts.push_back(identity_of(element, budget));
  std::string identity(1, value.text().front());
  for (const std::string& part : parts) identity += part;
  return identity + value.text().back();
}

std::vector<std::string> sorted_identities(const std::vector<JsonView>& values, WorkBudget& budget) {
  std::vector<std::string> identities;
  identities.reserve(values.size());
  for (const JsonView value : values) identities.push_back(identity_of(value, budget));
  std::ranges::sort(identities);
  return identities;
}

ValueRule one_of(const std::vector<JsonView>& values, std::string complaint) {
  WorkBudget unbounded(SIZE_MAX);
  return {[allowed = sorted_identities(values, unbounded)](JsonView value, WorkBudget& budget) {
            return std::ranges::binary_search(allowed, identity_of(value, budget));
          },
          std::move(complaint)};
}

/// An integer may have any length, and `1.0` is one.
bool has_type(JsonView value, std::string_view name, WorkBudget& budget) {
  switch (value.type()) {
    case JsonType::null: return name == "null";
    case JsonType::boolean: return name == "boolean";
    case JsonType::string: return name == "string";
    case JsonType::array: return name == "array";
    case JsonType::object: return name == "object";
    case JsonType::number: break;
  }
  if (name != "integer") return name == "number";
  budget.spend(value.text().size());
  const NumberParts parts = split_json_number(value.text());
  return parts.exponent >= std::ssize(parts.digits);
}

ValueRule typed(JsonView operand) {
  constexpr const char* complaint =
      "must be object, array, string, number, integer, boolean or null, or a list of those";
  constexpr auto known =
      std::to_array<std::string_view>({"object", "array", "string", "number", "integer", "boolean", "null"});
  std::set<std::string> names;
  for (const JsonView name : operand.is(JsonType::array) ? operand.elements() : std::vector{operand}) {
    need(name.is(JsonType::string) && std::ranges::count(known, name.string()) > 0, complaint);
    names.insert(name.string());
  }
  need(!names.empty(), complaint);
  return {[names](JsonView value, WorkBudget& budget) {
            return std::ranges::any_of(names, [&](const std::string& name) { return has_type(value, name, budget); });
          },
          "has the wrong type"};
}

ValueRule unique_items(JsonView operand) {
  need(operand.is(JsonType::boolean), "must be true or false");
  return for_type(JsonType::array, "must not hold a value twice", [asked = operand.is_true()](auto list, auto& budget) {
    if (!asked) return true;
    const auto identities = sorted_identities(list.elements(), budget);
    return std::ranges::adjacent_find(identities) == identities.end();
  });
}

/// `side` is the sign that a comparison with the bound must have.
ValueRule bound(JsonView operand, int side, bool takes_equal, std::string_view words) {
  need(operand.is(JsonType::number), "must be a number");
  return for_type(JsonType::number, fmt::format("must be {} {}", words, shown(operand)),
                  [limit = JsonText(operand), side, takes_equal](JsonView value, WorkBudget& budget) {
                    budget.spend(limit.text().size());
                    const int order = compare_json_numbers(value.text(), limit.text());
                    return order == 0 ? takes_equal : order * side > 0;
                  });
}

ValueRule multiple_of(JsonView operand) {
  need(operand.is(JsonType::number) && compare_json_numbers(operand.text(), "0") > 0, "must be a number above 0");
  try {
    const Decimal readable(operand);
  } catch (const Problem&) {
    throw std::invalid_argument("has too many decimal places");
  }
  return for_type(JsonType::number, "must be a multiple of " + shown(operand),
                  [step = JsonText(operand)](JsonView value, WorkBudget& budget) {
                    budget.spend(16 * WorkBudget::step + step.text().size());
                    return Decimal::is_multiple(value, step.view());
                  });
}

ValueRule length(JsonView operand, bool is_least) {
  const std::int64_t limit = operand.integer().value_or(-1);
  need(limit >= 0, "must be a whole number, at least 0");
  return for_type(JsonType::string,
                  fmt::format("must have at {} {}", is_least ? "least" : "most", counted(limit, "character")),
                  [limit, is_least](JsonView value, WorkBudget& /*budget*/) {
                    const auto starts_one = [](char byte) { return (byte & 0xC0) != 0x80; };
                    const auto characters = std::ranges::count_if(value.string(), starts_one);
                    return is_least ? characters >= limit : characters <= limit;
                  });
}

ValueRule matching(std::string pattern, std::string complaint) {
  // JSON Schema writes \u00E9 where RE2 writes \x{00E9}.
  for (std::size_t at = pattern.find('\\'); at != std::string::npos; at = pattern.find('\\', at + 2)) {
    if (at + 6 <= pattern.size() && pattern[at + 1] == 'u')
      pattern.replace(at, 6, "\\x{" + pattern.substr(at + 2, 4) + '}');
  }
  RE2::Options options;
  options.set_log_errors(false);
  options.set_max_mem(256 * 1024);
  const auto compiled = std::make_shared<const RE2>(pattern, options);
  if (!compiled->ok()) {
    throw std::invalid_argument(
        fmt::format("is not a pattern that RE2 takes, which has no look-around and no back-references: {}",
                    printable(clip(compiled->error(), operand_shown_bytes))));
  }
  return for_type(JsonType::string, std::move(complaint), [compiled](JsonView value, WorkBudget& budget) {
    // At worst, each byte is tried against each instruction.
    budget.spend(value.text().size() * static_cast<std::size_t>(compiled->ProgramSize()) / 8);
    return RE2::PartialMatch(value.string(), *compiled);
  });
}

ValueRule format(const std::string& name) {
  std::string complaint = "must have the format " + printable(name);
  if (name == "email") return matching(R"(^[^@\s]+@[^@\s.]+(\.[^@\s.]+)*$)", complaint);
  if (name == "uuid") return matching("^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$", complaint);
  return for_type(JsonType::string, std::move(complaint), [name](JsonView value, WorkBudget& /*budget*/) {
    if (name == "date") return is_rfc3339(value.string() + "T00:00:00Z");
    if (name == "time") return is_rfc3339("2000-01-01T" + value.string());
    return name != "date-time" || is_rfc3339(value.string());
  });
}

}  // namespace

std::optional<ValueRule> read_value_rule(std::string_view keyword, JsonView operand) {
  if (keyword == "type") return typed(operand);
  if (keyword == "minimum") return bound(operand, 1, true, "at least");
  if (keyword == "maximum") return bound(operand, -1, true, "at most");
  if (keyword == "exclusiveMinimum") return bound(operand, 1, false, "more than");
  if (keyword == "exclusiveMaximum") return bound(operand, -1, false, "less than");
  if (keyword == "multipleOf") return multiple_of(operand);
  if (keyword == "minLength" || keyword == "maxLength") return length(operand, keyword == "minLength");
  if (keyword == "uniqueItems") return unique_items(operand);
  if (keyword == "const") return one_of({operand}, "must be " + shown(operand));
  if (keyword == "enum") {
    need(operand.is(JsonType::array), "must be a list");
    return one_of(operand.elements(), "must be one of " + shown(operand));
  }
  if (keyword != "pattern" && keyword != "format") return std::nullopt;
  need(operand.is(JsonType::string), "must be a string");
  return keyword == "format" ? format(operand.string()) : matching(operand.string(), "must match " + shown(operand));
}

}  // namespace outboxd
