#include "model/query/increment.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "json/place.hpp"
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
  const Place place = Place::of(data, field.path());
  const JsonView reached = place.reached;
  const std::string_view missing = place.missing;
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

  JsonText changed = place.filled_with(value.view());
  return {std::move(changed), std::move(value)};
}

}  // namespace outboxd
