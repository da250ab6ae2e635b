#include "sinks/nats/settings.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "sinks/link_fields.hpp"
#include "sinks/shared_fields.hpp"
#include "sinks/templates/escapes.hpp"

namespace outboxd::nats {
namespace {

/// A server hangs up on a command of over 4 KiB.
constexpr std::size_t subject_bytes_max = 3 * kib;

std::vector<broker::Scheme> schemes() { return {{"nats", 4222, false}, {"tls", 4222, true}}; }

std::optional<std::string> fault_of(const std::string& subject) {
  if (subject.size() > subject_bytes_max) return "is over " + format_size(subject_bytes_max);
  if (has_control_character(subject) || subject.find_first_of(" *>") != std::string::npos) {
    return "holds a space, a control character, * or >";
  }
  if (subject.empty() || std::ranges::any_of(split(subject, '.'), &std::string_view::empty)) {
    return "must be words with one dot between each two";
  }
  return std::nullopt;
}

void check_subject(JsonView value) {
  if (const auto fault = fault_of(Template(value.string()).outline())) throw std::invalid_argument(*fault);
}

void check_credentials_file(JsonView value) {
  // Pasted credentials would be shown again, since a path is no secret.
  const std::string path = value.string();
  if (path.empty() || path.find("-----") != std::string::npos) throw std::invalid_argument("must be a file's path");
}

}  // namespace

FieldList Settings::declare() {
  return {
      broker::servers_field({.name = "url",
                             .label = "Servers",
                             .help = "nats://, or tls:// to insist on TLS. Several have commas between.",
                             .example = "nats://nats.example.com:4222"},
                            schemes()),
      {.name = "subject",
       .label = "Subject",
       .help = "A template. A JetStream stream must cover it.",
       .example = "outboxd.{{type}}",
       .required = true,
       .role = FieldRole::address,
       .check = check_subject},
      username_field(),
      password_field(),
      {.name = "token",
       .type = FieldType::line,
       .label = "Token",
       .help = "For a server that asks for one in place of a login.",
       .secret = Secret::whole,
       .role = FieldRole::credential},
      {.name = "credentials_file",
       .type = FieldType::line,
       .label = "Credentials file",
       .help = "A .creds file on the box, with a user's JWT and seed.",
       .role = FieldRole::credential,
       .check = check_credentials_file},
      ca_file_field(),
      client_certificate_field(),
      client_key_field(),
  };
}

void Settings::check(JsonView fields, const Fields& given) {
  broker::check_access(fields, given, schemes());
  const auto has = [&](std::string_view name) { return !fields[name].is(JsonType::null); };
  if (has("username") && !broker::Access::read(fields, schemes()).password) {
    throw given.invalid("password", "is required with a username");
  }
  if (has("token") && broker::Access::read(fields, schemes()).username) {
    throw given.invalid("token", "cannot go with another login");
  }
}

Settings Settings::read(JsonView settings) {
  Fields fields(settings);
  Settings result{.access = broker::Access::read(settings, schemes()),
                  .subject = Template(settings["subject"].string()),
                  .token = fields.string("token"),
                  .credentials_file = fields.string("credentials_file")};
  broker::Access& access = result.access;
  // As in nats://token@host.
  if (access.username && !access.password) result.token = std::exchange(access.username, std::nullopt);
  for (broker::Server& server : access.servers) server.is_secure |= access.ca_file || access.identity;
  return result;
}

std::string Settings::subject_of(const Event& event) const {
  std::string name = subject.render(event.scope(), as_nats_token, subject_bytes_max);
  if (const auto fault = fault_of(name)) throw RenderError("This event's NATS subject " + *fault);
  return name;
}

}  // namespace outboxd::nats
