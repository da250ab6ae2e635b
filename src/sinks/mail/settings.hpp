#pragma once

#include <optional>
#include <string>

#include "base/fields.hpp"
#include "base/json_writer.hpp"
#include "sinks/mail/template.hpp"

namespace outboxd {

struct MailSettings {
  std::string url;
  /// Stays unset unless given, so that moving `url` away from loopback turns STARTTLS on.
  std::optional<bool> starttls;
  std::optional<std::string> username;
  std::optional<std::string> password;
  std::optional<std::string> ca_file;
  std::string from;
  MailTemplate to;
  MailTemplate subject;
  /// At least one of the two.
  std::optional<MailTemplate> text;
  std::optional<MailTemplate> html;
  Rate recipient_limit;

  /// Throws a `Problem` that names the field at fault.
  static MailSettings read(Fields& fields);
  void write(JsonWriter& out) const;

  bool needs_starttls() const;
};

}  // namespace outboxd
