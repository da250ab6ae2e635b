#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace outboxd {

enum class ParameterType {
  /// What stands at the `{placeholder}` of this name in the route's pattern.
  segment,
  header,
  // The others stand in the query.
  text,
  /// Text that may be given more than once.
  texts,
  /// All whose names fit this one's, in which `*` stands for anything. Each may be given more than once.
  family,
  /// `true` or `false`.
  flag,
  choice,
  integer,
  duration,
};

/// One thing that a request may say outside its body. A route lists it, and its handler reads it with `Call::get`.
/// Refusing unknown ones, checking values and the OpenAPI document all come from this.
struct Parameter {
  std::string name;
  std::string_view help;
  /// The default as it would be typed, or empty. A flag without one is false.
  std::string fallback;

  std::vector<std::string_view> choices;
  /// Another spelling for each choice, or empty. They are taken, and not offered.
  std::vector<std::string_view> aliases;
  /// For an integer. A duration has only a `most`, in milliseconds.
  std::int64_t least = 0;
  std::int64_t most = 0;
  /// For a string that the handler checks: its JSON Schema. Empty for any string.
  std::string schema;
  /// For a flag: only an admin may set it.
  bool needs_admin = false;

  /// Set by `TypedParameter`.
  ParameterType type = ParameterType::text;

  bool is_in_query() const { return type != ParameterType::segment && type != ParameterType::header; }
};

/// Its type decides what `Call::get` gives. Each is a constant in the namespace `param`, and is known by its address.
template <ParameterType Type>
struct TypedParameter : Parameter {
  explicit TypedParameter(Parameter declared) : Parameter(std::move(declared)) { type = Type; }
};

using SegmentParameter = TypedParameter<ParameterType::segment>;
using HeaderParameter = TypedParameter<ParameterType::header>;
using TextParameter = TypedParameter<ParameterType::text>;
using TextsParameter = TypedParameter<ParameterType::texts>;
using FamilyParameter = TypedParameter<ParameterType::family>;
using FlagParameter = TypedParameter<ParameterType::flag>;
using ChoiceParameter = TypedParameter<ParameterType::choice>;
using IntegerParameter = TypedParameter<ParameterType::integer>;
using DurationParameter = TypedParameter<ParameterType::duration>;

using ParameterList = std::vector<std::reference_wrapper<const Parameter>>;

}  // namespace outboxd
