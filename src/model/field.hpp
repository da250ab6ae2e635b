#pragma once

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "json/fields.hpp"
#include "json/writer.hpp"

namespace outboxd {

enum class FieldType {
  string,
  /// A string with no control characters, so fit for a header or a command.
  line,
  /// A string that may well have several lines.
  text,
  /// A string, or a list of strings, which is stored with commas between.
  joined,
  /// A list of strings.
  list,
  boolean,
  integer,
  duration,
  rate,
  /// An object of names and plain values.
  pairs,
  /// Any object.
  object,
  /// An object with declared `fields` of its own.
  group,
  /// Any value.
  json,
};

/// Which part of a field is never shown again.
enum class Secret {
  none,
  /// The whole string. Left out of a PUT, it keeps what is stored.
  whole,
  /// The credentials in a URL.
  credentials,
  /// The values of an object.
  values,
};

enum class FieldRole {
  other,
  /// Says where deliveries end up. A mirror is reconciled when it changes.
  address,
  /// Gets them there and let in: a login, a certificate, a proxy. A signing secret does not.
  credential,
  /// Has the sink hold deliveries back.
  limit,
};

/// Thrown by a field's `check` to blame one member of an object.
class MemberFault : public std::invalid_argument {
 public:
  MemberFault(std::string member, const std::string& complaint)
      : std::invalid_argument(complaint), member(std::move(member)) {}

  std::string member;
};

/// One setting of a kind of destination. Validation, masking, `GET /v1/kinds`, the OpenAPI document and the page's
/// form all come from this.
struct Field {
  std::string_view name;
  FieldType type = FieldType::string;
  /// For people: a word or two, a sentence or two, and a value as it would be typed.
  std::string_view label;
  std::string_view help;
  std::string_view example;

  bool required = false;
  /// The default as JSON, or empty.
  std::string_view fallback;
  /// A form shows it without being asked, as it does a required field.
  bool prominent = false;
  /// It has no effect on a destination that exists.
  bool only_when_made = false;

  Secret secret = Secret::none;
  /// For `Secret::values`: which keys hold secrets. Null means all.
  bool (*is_secret_key)(std::string_view key) = nullptr;
  FieldRole role = FieldRole::other;

  /// For a string: all that it may be, unless empty.
  std::vector<std::string_view> choices;
  /// For an integer; for a duration in milliseconds, where a `most` of 0 is no bound.
  std::int64_t least = 0;
  std::int64_t most = 0;
  /// For a group.
  std::vector<Field> fields;
  /// Sees a given value of the right type. Throws `std::invalid_argument`, with a complaint that reads on from the
  /// field's name and quotes no secret.
  std::function<void(JsonView value)> check;
};

using FieldList = std::vector<Field>;

/// The declared fields among `given`, as they are stored: in order, checked, with defaults. Throws a `Problem` that
/// names the field at fault. Reading the result gives the same again.
JsonText read_declared(const FieldList& declared, Fields& given);

/// Whether a field with this role differs between two sets of stored fields.
bool differs_in(FieldRole role, const FieldList& declared, JsonView before, JsonView after);

}  // namespace outboxd
