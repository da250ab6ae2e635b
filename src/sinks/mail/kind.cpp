#include "sinks/mail/kind.hpp"

#include "domain/destination.hpp"
#include "sinks/link_fields.hpp"
#include "sinks/mail/sink.hpp"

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

class MailKind final : public Kind {
 public:
  explicit MailKind(Network& network) : network_(network) {}

  const KindTraits& traits() const override {
    static const KindTraits traits{.name = "mail",
                                   .label = "Mail",
                                   .about = "Messages over SMTP",
                                   .needs_events = true,
                                   .fields = MailSettings::declare()};
    return traits;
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
    return has("text") || has("html") ? fields : merge_patch(fields.view(), json_object("text", "{{data}}").view());
  }

  Network& network_;
};

}  // namespace

std::shared_ptr<const Kind> make_mail_kind(Network& network) { return std::make_shared<MailKind>(network); }

}  // namespace outboxd
