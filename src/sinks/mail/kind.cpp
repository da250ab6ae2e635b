#include "sinks/mail/kind.hpp"

#include "domain/destination.hpp"
#include "sinks/mail/sink.hpp"

namespace outboxd {
namespace {

class MailKind final : public Kind {
 public:
  explicit MailKind(Network& network) : network_(network) {}

  const KindTraits& traits() const override {
    using Part = SecretField::Part;
    static const KindTraits traits{
        .name = "mail", .needs_events = true, .secrets = {{"password"}, {"url", Part::credentials}}};
    return traits;
  }

  void read_fields(Fields& fields, JsonWriter& out) const override { MailSettings::read(fields).write(out); }

  std::shared_ptr<Sink> make_sink(const SinkContext& context) const override {
    Fields fields(context.destination.fields.view());
    return std::make_shared<MailSink>(MailSettings::read(fields), context, network_);
  }

 private:
  Network& network_;
};

}  // namespace

std::shared_ptr<const Kind> make_mail_kind(Network& network) { return std::make_shared<MailKind>(network); }

}  // namespace outboxd
