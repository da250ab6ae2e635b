#include "sinks/mqtt/kind.hpp"

#include <fmt/core.h>

#include "model/destination.hpp"
#include "net/network.hpp"
#include "sinks/broker/sink.hpp"
#include "sinks/mqtt/session.hpp"

namespace outboxd {
namespace {

using mqtt::Version;

class MqttProtocol final : public broker::Protocol {
 public:
  explicit MqttProtocol(mqtt::Settings settings) : settings_(std::move(settings)) {}

  std::string topic_of(const Event& event) const override { return settings_.topic_of(event); }

  std::unique_ptr<broker::Session> connect(const broker::Server& server, const std::string& address,
                                           broker::Watchdog& watchdog) override {
    const auto open = [&](Version version) {
      auto session = std::make_unique<mqtt::MqttSession>(settings_, version);
      session->open(server, address, watchdog);
      return session;
    };
    // 5 comes first, since in 3.1.1 a broker has no way to say that it did not take a message.
    try {
      return open(settings_.protocol == "3.1.1" ? Version::v3_1_1 : Version::v5);
    } catch (const mqtt::VersionRefused&) {
      if (settings_.protocol != "auto") throw;
    }
    return open(Version::v3_1_1);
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
    if (settings.client_id.empty()) settings.client_id = fmt::format("outboxd{:016x}", context.random.next());
    return std::make_shared<broker::BrokerSink>(broker::Plan{.name = "mqtt",
                                                             .protocol = std::make_unique<MqttProtocol>(settings),
                                                             .access = settings.access,
                                                             .policy = network_.policy(),
                                                             .timeout = context.destination.timeout},
                                                closer_);
  }

 private:
  JsonText complete(JsonText fields, const Fields& given) const override {
    mqtt::Settings::check(fields.view(), given);
    return fields;
  }

  Network& network_;
  mutable BackgroundCloser closer_;
};

}  // namespace

std::shared_ptr<const Kind> make_mqtt_kind(Network& network) { return std::make_shared<MqttKind>(network); }

}  // namespace outboxd
