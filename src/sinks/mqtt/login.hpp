#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "sinks/broker/settings.hpp"

namespace outboxd::mqtt {

/// The protocol's limit on any string.
inline constexpr std::size_t string_bytes_max = 65535;

/// Why no broker would take this as a topic, or as a filter of topics. It reads on from the field's name.
std::optional<std::string> fault_of_topic(const std::string& topic);

/// How a broker is reached, to publish or to subscribe.
struct Login {
  broker::Access access;
  /// Empty unless the user chose one.
  std::string client_id;
  /// `auto`, `5` or `3.1.1`.
  std::string protocol;
  std::optional<std::string> alpn;

  /// With a kind's `own` fields in their midst.
  static FieldList declare(const FieldList& own);
  /// The rules that span fields. Throws `given.invalid(…)`.
  static void check(JsonView fields, const Fields& given);
  /// `settings` has passed the declarations' checks.
  static Login read(JsonView settings);

  /// The application protocol to name in a TLS handshake with this server, if any.
  std::optional<std::string> alpn_for(const broker::Server& server) const;
};

}  // namespace outboxd::mqtt
