#include "sinks/shared_fields.hpp"

#include <algorithm>
#include <stdexcept>

#include "base/text.hpp"
#include "net/url.hpp"

namespace outboxd {

Field url_field(Field field, std::vector<std::string_view> schemes) {
  field.secret = Secret::credentials;
  field.check = [schemes = std::move(schemes), own = std::move(field.check)](JsonView value) {
    const auto url = Url::parse(value.string());
    if (!url || std::ranges::find(schemes, url->scheme) == schemes.end()) {
      throw std::invalid_argument("must be a valid URL that starts with " + join(schemes, ":// or ") + "://");
    }
    if (own) own(value);
  };
  return field;
}

Field ca_file_field() {
  return {.name = "ca_file",
          .label = "CA file",
          .help = "A PEM file on the box, with the only authorities to trust. The default is the system's.",
          .role = FieldRole::credential};
}

Field username_field() {
  return {.name = "username",
          .type = FieldType::line,
          .label = "User name",
          .help = "For a server that asks for a login.",
          .prominent = true,
          .role = FieldRole::credential};
}

Field password_field() {
  return {.name = "password",
          .type = FieldType::line,
          .label = "Password",
          .help = "It is never shown again.",
          .prominent = true,
          .secret = Secret::whole,
          .role = FieldRole::credential};
}

}  // namespace outboxd
