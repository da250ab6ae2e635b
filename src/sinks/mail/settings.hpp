#pragma once

#include <optional>
#include <string>

#include "model/field.hpp"
#include "sinks/templates/template.hpp"

namespace outboxd {

struct MailSettings {
  std::string url;
  /// Stays unset unless given, so that moving `url` away from loopback turns STARTTLS on.
  std::optional<bool> starttls;
  std::optional<std::string> username;
  std::optional<std::string> password;
  std::string from;
  Template to;
  Template subject;
  /// At least one of the two.
  std::optional<Template> text;
  std::optional<Template> html;
  Rate recipient_limit;

  static FieldList declare();
  /// `settings` has passed the declarations' checks.
  static MailSettings read(JsonView settings);

  bool needs_starttls() const;
};

}  // namespace outboxd
