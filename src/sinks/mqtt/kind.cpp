#include "sinks/mqtt/kind.hpp"

#include <fmt/core.h>

#include "model/destination.hpp"
#include "net/network.hpp"
#include "sinks/broker/sink.hpp"
#include "sinks/mqtt/session.hpp"

namespace outboxd {
namespace {

class MqttProtocol final : public broker::Protocol {
 public:
  explicit MqttProtocol(mqtt::Settings settings) : settings_(std::move(settings)) {}

  std::string topic_of(const Event& event) const override { return settings_.topic_of(event); }

  std::unique_ptr<broker::Session> connect(const broker::Server& server, const std::string& address,
                                           broker::Watchdog& watchdog) override {
    std::unique_ptr<mqtt::MqttSession> session;
    mqtt::with_known_version(settings_.login, [&](mqtt::Version version) {
      session = std::make_unique<mqtt::MqttSession>(settings_, version);
      session->open(server, address, watchdog);
    });
    return session;
  }

 private:
  mqtt::Settings settings_;
};

class MqttKind final : public Kind {
 public:
  explicit MqttKind(Network& network) : network_(network) {}

  const KindTraits& traits() const override {
    static const KindTraits traits{
        .name = "mqtt", .label = "MQTT", .about = "Messages at QoS 1", .fields = mqtt::Settings::declare()};
    return traits;
  }

  std::vector<FilledTemplate> fill_templates(JsonView settings, const Event& event) const override {
    return {{"topic", mqtt::Settings::read(settings).topic_of(event)}};
  }

  std::shared_ptr<Sink> make_sink(const SinkContext& context) const override {
    auto settings = mqtt::Settings::read(context.settings().view());
    // Random, since boxes made from one image would push each other out. 23 letters and digits suit every broker.
    if (settings.login.client_id.empty())
      settings.login.client_id = fmt::format("outboxd{:016x}", context.random.next());
    return std::make_shared<broker::BrokerSink>(broker::Plan{.name = "mqtt",
                                                             .protocol = std::make_unique<MqttProtocol>(settings),
                                                             .access = settings.login.access,
                                                             .policy = network_.policy(),
                                                             .timeout = context.destination.timeout},
                                                closer_);
  }

 private:
  JsonText complete(JsonText fields, const Fields& given) const override {
    mqtt::Login::check(fields.view(), given);
    return fields;
  }

  Network& network_;
  mutable BackgroundCloser closer_;
};

}  // namespace

std::shared_ptr<const Kind> make_mqtt_kind(Network& network) { return std::make_shared<MqttKind>(network); }

}  // namespace outboxd
