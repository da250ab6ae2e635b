#include "sinks/mail/settings.hpp"

#include <stdexcept>

#include "base/text.hpp"
#include "net/url.hpp"
#include "sinks/mail/address.hpp"

namespace outboxd {
namespace {

MailTemplate compile(const Fields& fields, std::string_view name, std::string source) {
  try {
    return MailTemplate(std::move(source));
  } catch (const std::invalid_argument& fault) {
    throw fields.invalid(name, fault.what());
  }
}

std::optional<MailTemplate> read_template(Fields& fields, std::string_view name) {
  const auto source = fields.string(name);
  return source ? std::optional(compile(fields, name, *source)) : std::nullopt;
}

std::string read_from(Fields& fields) {
  std::string from = fields.required_string("from");
  if (from.find("{{") != std::string::npos) throw fields.invalid("from", "is one fixed address, not a template");
  if (has_control_character(from) || !Mailbox::parse(from)) {
    throw fields.invalid("from", R"(must be one address, such as "shop@example.com" or "Shop <shop@example.com>")");
  }
  return from;
}

MailTemplate read_to(Fields& fields) {
  std::string source;
  if (const auto given = fields.any("to"); given && given->is(JsonType::array)) {
    const auto list = fields.strings("to");
    for (const std::string& each : list.value()) source.append(source.empty() ? "" : ", ").append(each);
  } else {
    source = fields.required_string("to");
  }
  if (source.find("{{") == std::string::npos) {
    const auto fixed = Recipients::parse(source);
    if (!fixed.invalid.empty()) {
      throw fields.invalid("to", "holds " + quote(fixed.invalid[0]) + ", which is no address");
    }
    if (fixed.valid.empty()) throw fields.invalid("to", "must name at least one address");
    if (const auto fault = fixed.size_fault()) throw fields.invalid("to", *fault);
  }
  return compile(fields, "to", std::move(source));
}

std::optional<std::string> source_of(const std::optional<MailTemplate>& part) {
  return part ? std::optional(part->source()) : std::nullopt;
}

}  // namespace

MailSettings MailSettings::read(Fields& fields) {
  read_url(fields, "url", {"smtp", "smtps"});
  MailSettings settings{
      .url = fields.required_string("url"),
      .starttls = fields.boolean("starttls"),
      .username = fields.line("username"),
      .password = fields.line("password"),
      .ca_file = fields.string("ca_file"),
      .from = read_from(fields),
      .to = read_to(fields),
      .subject = compile(fields, "subject", fields.string("subject").value_or("{{type}} {{subject}}")),
      .text = read_template(fields, "text"),
      .html = read_template(fields, "html"),
      .recipient_limit = fields.rate("recipient_limit").value_or(Rate{30, 1h}),
  };
  if (settings.username && !settings.password) throw fields.invalid("password", "is required with a username");
  if (!settings.text && !settings.html) settings.text.emplace("{{data}}");
  return settings;
}

void MailSettings::write(JsonWriter& out) const {
  out.field("url", url).field("starttls", starttls).field("username", username).field("password", password);
  out.field("ca_file", ca_file).field("from", from).field("to", to.source()).field("subject", subject.source());
  out.field("text", source_of(text)).field("html", source_of(html));
  out.field("recipient_limit", format_rate(recipient_limit));
}

bool MailSettings::needs_starttls() const { return starttls.value_or(!is_loopback_host(Url::parse(url).value().host)); }

}  // namespace outboxd
