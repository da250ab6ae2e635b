#include "sinks/kafka/kind.hpp"

#include "base/log.hpp"
#include "model/destination.hpp"
#include "model/secrets.hpp"
#include "net/network.hpp"
#include "sinks/kafka/sink.hpp"

namespace outboxd {
namespace {

class KafkaKind final : public Kind {
 public:
  explicit KafkaKind(Network& network) : network_(network) {}

  const KindTraits& traits() const override {
    static const KindTraits traits{
        .name = "kafka", .label = "Kafka", .about = "Messages on a topic", .fields = KafkaSettings::declare()};
    return traits;
  }

  std::shared_ptr<Sink> make_sink(const SinkContext& context) const override {
    const Destination& destination = context.destination;
    const auto settings = KafkaSettings::read(context.settings().view());
    if (const auto warning = scram_warning(settings.properties)) {
      log::warn("destination {}: {}", destination.name, *warning);
    }
    return std::make_shared<KafkaSink>(ProducerPlan{.destination = destination.name,
                                                    .settings = settings,
                                                    .timeout = destination.timeout,
                                                    .policy = network_.policy(),
                                                    .secrets = secret_values(traits(), destination.fields.view())},
                                       closer_);
  }

 private:
  /// Properties are stored as librdkafka gets them: strings, and no nulls.
  JsonText complete(JsonText fields, const Fields& given) const override {
    KafkaSettings::check(fields.view(), given);
    JsonWriter patch;
    patch.begin_object().key("properties").begin_object();
    for (const auto& [key, value] : fields.view()["properties"].members()) {
      patch.key(key).value(value.is(JsonType::null) ? std::nullopt : std::optional(value.string()));
    }
    return merge_patch(fields.view(), patch.end_object().end_object().take_json().view());
  }

  Network& network_;
  mutable BackgroundCloser closer_;
};

}  // namespace

std::shared_ptr<const Kind> make_kafka_kind(Network& network) { return std::make_shared<KafkaKind>(network); }

}  // namespace outboxd
