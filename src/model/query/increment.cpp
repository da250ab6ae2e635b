#include "model/query/increment.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "json/writer.hpp"
#include "model/query/decimal.hpp"

namespace outboxd {
namespace {

std::optional<JsonView> read_number(Fields& fields, std::string_view name) {
  const auto value = fields.any(name);
  if (value && !value->is(JsonType::number)) throw fields.invalid(name, "must be a number");
  return value;
}

Problem refusal(Code code, const FieldPath& field, std::string_view complaint) {
  Problem problem(code, fmt::format("{} {}", quote(field.text()), complaint));
  problem.field = field.text();
  return problem;
}

/// The furthest value along the path, and what is left of the path from there.
std::pair<JsonView, std::string_view> go_along(JsonView data, std::string_view path) {
  if (const auto value = data.at_path(path)) return {*value, {}};
  // A dot at the very end is part of a name.
  for (auto dot = path.rfind('.', path.size() - 2); dot != std::string_view::npos; dot = path.rfind('.', dot - 1)) {
    if (const auto value = data.at_path(path.substr(0, dot))) return {*value, path.substr(dot + 1)};
  }
  return {data, path};
}

/// `parent` with `value` at the end of `path`, no part of which it has yet.
std::string with_new_member(JsonView parent, std::string_view path, const JsonText& value) {
  const auto steps = path.ends_with('.') ? std::vector{path} : split(path, '.');
  JsonWriter out;
  out.begin_object().members_of(parent).key(steps.front());
  for (std::size_t level = 1; level < steps.size(); ++level) out.begin_object().key(steps[level]);
  out.value(value);
  for (std::size_t level = 0; level < steps.size(); ++level) out.end_object();
  return out.take();
}

}  // namespace

Increment Increment::read(Fields& fields) {
  FieldPath field = FieldPath::in_record(fields.required_string("field"));
  if (const auto flaw = field.flaw_as_single()) throw fields.invalid("field", *flaw);
  if (!field.is_in_data()) throw fields.invalid("field", "must be a field of the record's data");
  const auto by = read_number(fields, "by");
  if (!by) throw fields.invalid("by", "is required");
  const auto min = read_number(fields, "min");
  const auto max = read_number(fields, "max");
  if (min && max && compare_json_numbers(min->text(), max->text()) > 0) {
    throw fields.invalid("max", "must not be less than min");
  }
  return {std::move(field), *by, min, max, fields.boolean("create").value_or(false)};
}

Increment::Result Increment::applied_to(JsonView data, bool may_tell) const {
  const auto [reached, missing] = go_along(data, field.path());
  if (!reached.is(missing.empty() ? JsonType::number : JsonType::object)) {
    throw refusal(code::not_a_number, field,
                  missing.empty() ? "is not a number" : "lies in something that is no object");
  }

  Decimal sum(by);
  JsonText value;
  try {
    if (missing.empty()) sum += Decimal(reached);
    value = JsonText::parse(sum.to_json().text());
  } catch (const Problem&) {
    throw refusal(code::number_out_of_range, field, "would be too large, or have too many decimal places");
  }
  const auto refuse_past = [&](std::optional<JsonView> bound, int side, std::string_view words) {
    if (!bound || compare_json_numbers(value.text(), bound->text()) * side <= 0) return;
    throw refusal(code::out_of_range, field,
                  fmt::format("would be {}{} {}", may_tell ? value.text() + ", " : "", words, clip(bound->text(), 80)));
  };
  refuse_past(min, -1, "below the min of");
  refuse_past(max, 1, "above the max of");

  std::string text(data.text());
  text.replace(static_cast<std::size_t>(reached.text().data() - data.text().data()), reached.text().size(),
               missing.empty() ? value.text() : with_new_member(reached, missing, value));
  return {JsonText::trusted(std::move(text)), std::move(value)};
}

}  // namespace outboxd
