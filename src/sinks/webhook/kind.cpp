#include "sinks/webhook/kind.hpp"

#include "model/destination.hpp"
#include "sinks/webhook/sink.hpp"

namespace outboxd {
namespace {

class WebhookKind final : public Kind {
 public:
  explicit WebhookKind(Network& network) : network_(network) {}

  const KindTraits& traits() const override {
    static const KindTraits traits{.name = "webhook",
                                   .label = "Webhook",
                                   .about = "Signed HTTP requests",
                                   .signs = true,
                                   .fields = WebhookSettings::declare()};
    return traits;
  }

  std::vector<FilledTemplate> fill_templates(JsonView settings, const Event& event) const override {
    const WebhookSettings webhook = WebhookSettings::read(settings);
    HttpRequest request;
    webhook.target.aim(request, event.scope());
    const std::vector<Delivery> batch{{.event = std::make_shared<const Event>(event)}};
    return {{"url", request.link.url},
            {"body", webhook.batch_size > 1 ? webhook.body.of_batch(batch) : webhook.body.of_event(event)}};
  }

  std::shared_ptr<Sink> make_sink(const SinkContext& context) const override {
    return std::make_shared<WebhookSink>(WebhookSettings::read(context.settings().view()), context, network_);
  }

  bool replaces_records(JsonView settings) const override {
    const std::string method = settings["method"].string();
    return method == "PUT" || method == "PATCH" || method == "DELETE";
  }

 private:
  JsonText complete(JsonText fields, const Fields& given) const override {
    WebhookSettings::check(fields.view(), given);
    return fields;
  }

  Network& network_;
};

}  // namespace

std::shared_ptr<const Kind> make_webhook_kind(Network& network) { return std::make_shared<WebhookKind>(network); }

}  // namespace outboxd
