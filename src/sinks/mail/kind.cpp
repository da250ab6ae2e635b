#include "sinks/mail/kind.hpp"

#include "domain/destination.hpp"
#include "sinks/mail/sink.hpp"

namespace outboxd {
namespace {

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
    if (has("username") && !has("password")) throw given.invalid("password", "is required with a username");
    return has("text") || has("html") ? fields : merge_patch(fields.view(), json_object("text", "{{data}}").view());
  }

  Network& network_;
};

}  // namespace

std::shared_ptr<const Kind> make_mail_kind(Network& network) { return std::make_shared<MailKind>(network); }

}  // namespace outboxd
