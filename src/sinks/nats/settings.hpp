#pragma once

#include <optional>
#include <string>

#include "model/event.hpp"
#include "sinks/broker/settings.hpp"
#include "sinks/templates/template.hpp"

namespace outboxd::nats {

struct Settings {
  broker::Access access;
  Template subject;
  std::optional<std::string> token;
  std::optional<std::string> credentials_file;

  static FieldList declare();
  /// The rules that span fields. Throws `given.invalid(…)`.
  static void check(JsonView fields, const Fields& given);
  /// `settings` has passed the declarations' checks.
  static Settings read(JsonView settings);

  /// Throws `RenderError` if the event can have none.
  std::string subject_of(const Event& event) const;
};

}  // namespace outboxd::nats
