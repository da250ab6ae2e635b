#include "sinks/webhook/kind.hpp"

#include "domain/destination.hpp"
#include "sinks/webhook/sink.hpp"

namespace outboxd {
namespace {

class WebhookKind final : public Kind {
 public:
  explicit WebhookKind(Network& network) : network_(network) {}

  const KindTraits& traits() const override {
    using Part = SecretField::Part;
    static const KindTraits traits{
        .name = "webhook",
        .signs = true,
        .secrets = {{"secret"}, {"url", Part::credentials}, {"proxy", Part::credentials}, {"headers", Part::values}}};
    return traits;
  }

  void read_fields(Fields& fields, JsonWriter& out) const override { WebhookSettings::read(fields).write(out); }

  std::shared_ptr<Sink> make_sink(const SinkContext& context) const override {
    Fields fields(context.destination.fields.view());
    return std::make_shared<WebhookSink>(WebhookSettings::read(fields), context, network_);
  }

 private:
  Network& network_;
};

}  // namespace

std::shared_ptr<const Kind> make_webhook_kind(Network& network) { return std::make_shared<WebhookKind>(network); }

}  // namespace outboxd
