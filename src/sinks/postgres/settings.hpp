#pragma once

#include <string>

#include "model/field.hpp"
#include "sinks/broker/settings.hpp"

namespace outboxd::postgres {

/// PostgreSQL cuts a longer name short without an error, so two collections could end up in one table.
inline constexpr std::size_t name_bytes_max = 63;

struct Settings {
  /// A server that `is_secure` must speak TLS, and its certificate is verified.
  broker::Access access;
  std::string database;
  std::string channel_binding;
  std::string table_prefix;

  static FieldList declare();
  /// The rules that span fields. Throws `given.invalid(…)`.
  static void check(JsonView fields, const Fields& given);
  /// `settings` has passed the declarations' checks.
  static Settings read(JsonView settings);
};

}  // namespace outboxd::postgres
