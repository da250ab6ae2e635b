#include "json/fields.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace outboxd {

Fields::Fields(JsonView object, std::string path) : path_(std::move(path)) {
  if (!object.is(JsonType::object)) {
    throw Problem(code::not_an_object, fmt::format("{} must be a JSON object", path_.empty() ? "The body" : path_));
  }
  const auto members = object.members();
  members_.reserve(members.size());
  for (const auto& [key, value] : members) members_.push_back({key.string(), value});
}

bool Fields::has(std::string_view name) const { return std::ranges::count(members_, name, &Member::name) > 0; }

std::optional<JsonView> Fields::any(std::string_view name) {
  const auto member = std::ranges::find(members_, name, &Member::name);
  if (member == members_.end()) return std::nullopt;
  member->asked = true;
  return member->value.is(JsonType::null) ? std::nullopt : std::optional(member->value);
}

std::optional<JsonView> Fields::typed(std::string_view name, JsonType type, std::string_view complaint) {
  const auto value = any(name);
  if (value && !value->is(type)) throw invalid(name, complaint);
  return value;
}

template <typename Parse>
auto Fields::parsed(std::string_view name, Parse parse, std::string_view complaint) {
  decltype(parse("")) result;
  if (const auto value = typed(name, JsonType::string, complaint)) {
    result = parse(value->string());
    if (!result) throw invalid(name, complaint);
  }
  return result;
}

std::optional<JsonView> Fields::object(std::string_view name) {
  return typed(name, JsonType::object, "must be an object");
}

std::optional<std::string> Fields::string(std::string_view name) {
  const auto value = typed(name, JsonType::string, "must be a string");
  return value ? std::optional(value->string()) : std::nullopt;
}

std::string Fields::required_string(std::string_view name) {
  auto value = string(name);
  if (!value) throw invalid(name, "is required");
  return std::move(*value);
}

std::optional<std::string> Fields::line(std::string_view name) {
  auto text = string(name);
  if (text && has_control_character(*text)) throw invalid(name, "must not hold line breaks or control characters");
  return text;
}

std::optional<std::vector<std::string>> Fields::strings(std::string_view name) {
  constexpr std::string_view complaint = "must be a list of strings";
  const auto list = typed(name, JsonType::array, complaint);
  if (!list) return std::nullopt;
  std::vector<std::string> result;
  for (const JsonView element : list->elements()) {
    if (!element.is(JsonType::string)) throw invalid(name, complaint);
    result.push_back(element.string());
  }
  return result;
}

std::optional<std::string> Fields::choice(std::string_view name, std::initializer_list<std::string_view> choices) {
  auto value = string(name);
  if (!value || std::ranges::find(choices, *value) != choices.end()) return value;
  throw invalid(name, "must be one of: " + join(choices, ", "));
}

std::optional<bool> Fields::boolean(std::string_view name) {
  const auto value = typed(name, JsonType::boolean, "must be true or false");
  return value ? std::optional(value->is_true()) : std::nullopt;
}

std::optional<std::int64_t> Fields::integer(std::string_view name, std::int64_t least, std::int64_t most) {
  const auto value = any(name);
  if (!value) return std::nullopt;
  const auto number = value->integer();
  if (!number || *number < least || *number > most) {
    throw invalid(name, fmt::format("must be a whole number from {} to {}", least, most));
  }
  return number;
}

std::optional<Duration> Fields::duration(std::string_view name, Duration least, Duration most) {
  const auto value = parsed(name, parse_duration, R"(must be a duration such as "250ms", "30s", "5m", "1h" or "7d")");
  if (value && *value < least) throw invalid(name, "must be at least " + format_duration(least));
  if (value && *value > most) throw invalid(name, "must be at most " + format_duration(most));
  return value;
}

std::optional<std::int64_t> Fields::size(std::string_view name) {
  return parsed(name, parse_size, R"(must be a size such as "512KiB", "64MiB" or "2GiB")");
}

std::optional<Rate> Fields::rate(std::string_view name) {
  return parsed(name, parse_rate, R"(must be a rate such as "100/s" or "30/h")");
}

std::optional<WallTime> Fields::time(std::string_view name) {
  return parsed(name, parse_time, R"(must be a time such as "2026-03-14T09:26:53Z")");
}

Fields Fields::nested(std::string_view name) {
  return Fields(object(name).value_or(JsonView::trusted("{}")), path_of(name));
}

void Fields::refuse_unknown() const {
  const auto stray = std::ranges::find(members_, false, &Member::asked);
  if (stray == members_.end()) return;
  Problem problem(code::unknown_field, fmt::format("{} is not a known field", quote(path_of(stray->name))));
  problem.field = path_of(stray->name);
  throw Problem(problem);
}

Problem Fields::invalid(std::string_view name, std::string_view complaint) const {
  Problem problem(code::invalid_field, fmt::format("{} {}", path_of(name), complaint));
  problem.field = path_of(name);
  return problem;
}

std::string Fields::path_of(std::string_view name) const {
  return path_.empty() ? std::string(name) : fmt::format("{}.{}", path_, name);
}

}  // namespace outboxd
