#include "sinks/mail/settings.hpp"

#include <stdexcept>

#include "base/text.hpp"
#include "net/url.hpp"
#include "sinks/link_fields.hpp"
#include "sinks/mail/address.hpp"
#include "sinks/shared_fields.hpp"

namespace outboxd {
namespace {

void check_template(JsonView value) {
  const std::string source = value.string();
  if (source.size() > limits::mail_template_bytes_max) {
    throw std::invalid_argument("must be at most " + format_size(limits::mail_template_bytes_max));
  }
  const Template compiled(source);
}

void check_from(JsonView value) {
  const std::string from = value.string();
  if (from.find("{{") != std::string::npos) throw std::invalid_argument("is one fixed address, not a template");
  if (has_control_character(from) || !Mailbox::parse(from)) {
    throw std::invalid_argument(R"(must be one address, such as "shop@example.com" or "Shop <shop@example.com>")");
  }
}

void check_to(JsonView value) {
  if (const std::string source = value.string(); source.find("{{") == std::string::npos) {
    const auto fixed = Recipients::parse(source);
    if (!fixed.invalid.empty()) {
      throw std::invalid_argument("holds " + quote(fixed.invalid[0]) + ", which is no address");
    }
    if (fixed.valid.empty()) throw std::invalid_argument("must name at least one address");
    if (const auto fault = fixed.size_fault()) throw std::invalid_argument(*fault);
  }
  check_template(value);
}

std::optional<Template> template_of(const std::optional<std::string>& source) {
  return source ? std::optional(Template(*source)) : std::nullopt;
}

}  // namespace

FieldList MailSettings::declare() {
  return {
      url_field({.name = "url",
                 .label = "Server",
                 .help = "smtp://, or smtps:// for TLS from the first byte.",
                 .example = "smtp://mail.example.com:587",
                 .required = true,
                 .role = FieldRole::address},
                {"smtp", "smtps"}),
      {.name = "starttls",
       .type = FieldType::boolean,
       .label = "STARTTLS",
       .help = "Unless this is set, it is required of all but a loopback host.",
       .role = FieldRole::credential},
      username_field(),
      password_field(),
      oauth2_field(),
      ca_file_field(),
      client_certificate_field(),
      client_key_field(),
      {.name = "from",
       .label = "From",
       .help = "One address, with or without a name.",
       .example = "shop@example.com",
       .required = true,
       .check = check_from},
      {.name = "to",
       .type = FieldType::joined,
       .label = "To",
       .help = "A template. Addresses with commas between.",
       .example = "{{data.email}}",
       .required = true,
       .check = check_to},
      {.name = "subject",
       .label = "Subject",
       .help = "A template.",
       .example = "Order {{record_id}}",
       .fallback = R"("{{type}} {{subject}}")",
       .prominent = true,
       .check = check_template},
      {.name = "text",
       .type = FieldType::text,
       .label = "Text",
       .help = "A Mustache template over the event. With no HTML either, it is {{data}}.",
       .prominent = true,
       .check = check_template},
      {.name = "html",
       .type = FieldType::text,
       .label = "HTML",
       .help = "A template, whose values are escaped.",
       .check = check_template},
      {.name = "recipient_limit",
       .type = FieldType::rate,
       .label = "Limit per recipient",
       .help = "The most mail that one address gets from this destination.",
       .fallback = R"("30/h")",
       .role = FieldRole::limit},
  };
}

MailSettings MailSettings::read(JsonView settings) {
  Fields fields(settings);
  const auto html = fields.string("html");
  const auto text = fields.string("text");
  return {
      .url = fields.required_string("url"),
      .starttls = fields.boolean("starttls"),
      .username = fields.string("username"),
      .password = fields.string("password"),
      .from = fields.required_string("from"),
      .to = Template(fields.required_string("to")),
      .subject = Template(fields.required_string("subject")),
      .text = text || html ? template_of(text) : Template("{{data}}"),
      .html = template_of(html),
      .recipient_limit = fields.rate("recipient_limit").value(),
  };
}

bool MailSettings::needs_starttls() const { return starttls.value_or(!is_loopback_host(Url::parse(url).value().host)); }

}  // namespace outboxd
