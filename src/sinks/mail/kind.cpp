#include "sinks/mail/kind.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "model/destination.hpp"
#include "sinks/link_fields.hpp"
#include "sinks/mail/sink.hpp"
#include "sinks/templates/escapes.hpp"

namespace outboxd {
namespace {

JsonText without_password(JsonView fields) {
  JsonWriter out;
  out.begin_object();
  for (const auto& [key, value] : fields.members()) {
    out.key(key).value(key.string() == "password" ? JsonView::trusted("null") : value);
  }
  return out.end_object().take_json();
}

std::string recipients_of(const MailSettings& mail, const Event& event) {
  const Recipients recipients = Recipients::parse(mail.to.render(event.scope(), as_part_of_mailbox));
  if (const auto fault = recipients.size_fault()) throw RenderError("to " + *fault);
  if (!recipients.invalid.empty()) throw RenderError(quote(recipients.invalid.front()) + " is not a valid address");
  if (recipients.valid.empty()) throw RenderError("No valid address: to is empty for this event");
  std::string list;
  for (const auto& [name, address] : recipients.valid) {
    if (!list.empty()) list += ", ";
    list += name.empty() ? address : fmt::format("{} <{}>", name, address);
  }
  return list;
}

class MailKind final : public Kind {
 public:
  explicit MailKind(Network& network) : network_(network) {}

  const KindTraits& traits() const override {
    static const KindTraits traits{.name = "mail",
                                   .label = "Mail",
                                   .about = "Messages over SMTP",
                                   .needs_events = true,
                                   .is_for_people = true,
                                   .fields = MailSettings::declare()};
    return traits;
  }

  std::vector<FilledTemplate> fill_templates(JsonView settings, const Event& event) const override {
    const MailSettings mail = MailSettings::read(settings);
    std::vector<FilledTemplate> parts{{"to", recipients_of(mail, event)},
                                      {"subject", mail.subject.render(event.scope(), as_text)}};
    if (mail.text) parts.push_back({"text", mail.text->render(event.scope(), as_text)});
    if (mail.html) parts.push_back({"html", mail.html->render(event.scope(), as_html)});
    return parts;
  }

  std::shared_ptr<Sink> make_sink(const SinkContext& context) const override {
    return std::make_shared<MailSink>(MailSettings::read(context.settings().view()), context, network_);
  }

 private:
  JsonText complete(JsonText fields, const Fields& given) const override {
    const auto has = [&](std::string_view name) { return !fields.view()[name].is(JsonType::null); };
    check_client_identity(fields.view(), given);
    if (has("oauth2")) {
      if (!has("username") || fields.view()["username"].string().empty()) {
        throw given.invalid("username", "is required with oauth2: it names the mailbox");
      }
      // A PUT that moves from a password to oauth2 brings the stored password along.
      if (has("password")) fields = without_password(fields.view());
    } else if (has("username") && !has("password")) {
      throw given.invalid("password", "is required with a username");
    }
    return fields;
  }

  Network& network_;
};

}  // namespace

std::shared_ptr<const Kind> make_mail_kind(Network& network) { return std::make_shared<MailKind>(network); }

}  // namespace outboxd
