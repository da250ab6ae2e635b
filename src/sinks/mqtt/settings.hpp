#pragma once

#include <optional>
#include <string>

#include "model/event.hpp"
#include "sinks/broker/settings.hpp"
#include "sinks/templates/template.hpp"

namespace outboxd::mqtt {

struct Settings {
  broker::Access access;
  Template topic;
  bool retain = false;
  /// Empty unless the user chose one.
  std::string client_id;
  /// `auto`, `5` or `3.1.1`.
  std::string protocol;
  std::optional<std::string> alpn;

  static FieldList declare();
  /// The rules that span fields. Throws `given.invalid(…)`.
  static void check(JsonView fields, const Fields& given);
  /// `settings` has passed the declarations' checks.
  static Settings read(JsonView settings);

  /// Throws `RenderError` if the event can have none.
  std::string topic_of(const Event& event) const;
  /// The application protocol to name in a TLS handshake with this server, if any.
  std::optional<std::string> alpn_for(const broker::Server& server) const;
};

}  // namespace outboxd::mqtt
