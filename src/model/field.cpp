#include "model/field.hpp"

#include <algorithm>
#include <optional>

#include "base/text.hpp"

namespace outboxd {
namespace {

template <typename Value>
JsonText json_of(const Value& value) {
  return JsonWriter().value(value).take_json();
}

JsonText read_string(const Field& field, Fields& given) {
  const auto text = field.type == FieldType::line ? given.line(field.name) : given.string(field.name);
  if (!field.choices.empty() && std::ranges::find(field.choices, text.value()) == field.choices.end()) {
    throw given.invalid(field.name, "must be one of: " + join(field.choices, ", "));
  }
  return json_of(text);
}

JsonText read_joined(const Field& field, Fields& given) {
  std::string joined;
  for (const std::string& each : given.strings(field.name).value_or(std::vector<std::string>())) {
    joined.append(joined.empty() ? "" : ", ").append(each);
  }
  return json_of(joined);
}

JsonText read_group(const Field& field, Fields& given) {
  Fields members = given.nested(field.name);
  JsonText group = read_declared(field.fields, members);
  members.refuse_unknown();
  return group;
}

/// `value` is what `given` has for the field, and not null.
JsonText read_typed(const Field& field, Fields& given, JsonView value) {
  switch (field.type) {
    case FieldType::string:
    case FieldType::line:
    case FieldType::text: return read_string(field, given);
    case FieldType::joined: return value.is(JsonType::array) ? read_joined(field, given) : read_string(field, given);
    case FieldType::list: return json_of(given.strings(field.name).value());
    case FieldType::boolean: return json_of(given.boolean(field.name));
    case FieldType::integer: return json_of(given.integer(field.name, field.least, field.most));
    case FieldType::duration: {
      const Duration most = field.most == 0 ? Duration::max() : Duration(field.most);
      return json_of(format_duration(given.duration(field.name, Duration(field.least), most).value()));
    }
    case FieldType::rate: return json_of(format_rate(given.rate(field.name).value()));
    case FieldType::pairs:
    case FieldType::object: return json_of(given.object(field.name));
    case FieldType::group: return read_group(field, given);
    case FieldType::json: break;
  }
  return JsonText(value);
}

JsonText read_given(const Field& field, Fields& given, JsonView value) {
  JsonText typed = read_typed(field, given, value);
  try {
    if (field.check) field.check(typed.view());
  } catch (const MemberFault& fault) {
    throw given.invalid(std::string(field.name) + '.' + fault.member, fault.what());
  } catch (const std::invalid_argument& fault) {
    throw given.invalid(field.name, fault.what());
  }
  return typed;
}

JsonView default_of(const Field& field) { return JsonView::trusted(field.fallback.empty() ? "null" : field.fallback); }

}  // namespace

JsonText read_declared(const FieldList& declared, Fields& given) {
  JsonWriter out;
  out.begin_object();
  for (const Field& field : declared) {
    if (const auto value = given.any(field.name)) {
      out.field(field.name, read_given(field, given, *value));
    } else if (field.required) {
      throw given.invalid(field.name, "is required");
    } else {
      out.field(field.name, default_of(field));
    }
  }
  return out.end_object().take_json();
}

bool differs_in(FieldRole role, const FieldList& declared, JsonView before, JsonView after) {
  return std::ranges::any_of(declared, [&](const Field& field) {
    const JsonView was = before[field.name];
    const JsonView is = after[field.name];
    return field.role == role ? was.text() != is.text() : differs_in(role, field.fields, was, is);
  });
}

}  // namespace outboxd
