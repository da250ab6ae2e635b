#include "sinks/kafka/kind.hpp"

#include "domain/destination.hpp"
#include "domain/secrets.hpp"
#include "net/network.hpp"
#include "sinks/kafka/sink.hpp"

namespace outboxd {
namespace {

class KafkaKind final : public Kind {
 public:
  explicit KafkaKind(Network& network) : policy_(network.policy()) {}

  const KindTraits& traits() const override {
    static const KindTraits traits{.name = "kafka",
                                   .secrets = {{"properties", SecretField::Part::values, is_secret_property}}};
    return traits;
  }

  void read_fields(Fields& fields, JsonWriter& out) const override { KafkaSettings::read(fields).write(out); }

  std::shared_ptr<Sink> make_sink(const SinkContext& context) const override {
    const Destination& destination = context.destination;
    Fields fields(destination.fields.view());
    return std::make_shared<KafkaSink>(ProducerPlan{.destination = destination.name,
                                                    .settings = KafkaSettings::read(fields),
                                                    .timeout = destination.timeout,
                                                    .policy = policy_,
                                                    .secrets = secret_values(traits(), destination.fields.view())},
                                       closer_);
  }

 private:
  EgressPolicy policy_;
  mutable PublisherCloser closer_;
};

}  // namespace

std::shared_ptr<const Kind> make_kafka_kind(Network& network) { return std::make_shared<KafkaKind>(network); }

}  // namespace outboxd
