#include "sources/mqtt/kind.hpp"

#include <mosquitto.h>

#include "net/network.hpp"
#include "sources/mqtt/subscriber.hpp"
#include "sources/record_fields.hpp"

namespace outboxd {
namespace {

void check_filter(JsonView value) {
  const std::string filter = value.string();
  if (const auto fault = mqtt::fault_of_topic(filter)) throw std::invalid_argument(*fault);
  if (mosquitto_sub_topic_check(filter.c_str()) != MOSQ_ERR_SUCCESS) {
    throw std::invalid_argument("may hold + only as a whole level, and # only as the whole last one");
  }
}

FieldList declare() {
  return mqtt::Login::declare({
      {.name = "topic",
       .label = "Topic",
       .help = "What to subscribe to. + stands for one level, and # for all that follow.",
       .example = "sensors/+",
       .required = true,
       .check = check_filter},
      collection_field(),
      id_field("A template over topic and payload, to keep one record for each sensor. Without it, each message is a "
               "new record.",
               "{{topic}}"),
      {.name = "session_expiry",
       .type = FieldType::duration,
       .label = "Session expiry",
       .help = "How long an MQTT 5 broker is to keep messages while the box is away.",
       .fallback = R"("7d")",
       .least = Duration(1s).count(),
       .most = Duration(limits::delay_max).count()},
  });
}

class MqttSourceKind final : public SourceKind {
 public:
  explicit MqttSourceKind(Network& network) : network_(network) {}

  const KindTraits& traits() const override {
    static const KindTraits traits{
        .name = "mqtt", .label = "MQTT", .about = "A subscription at QoS 1", .fields = declare()};
    return traits;
  }

  void check(JsonView settings, const Fields& given) const override { mqtt::Login::check(settings, given); }

  std::unique_ptr<Inlet> make_inlet(const InletContext& context) const override {
    return std::make_unique<mqtt::Subscriber>(context, network_.policy());
  }

 private:
  Network& network_;
};

}  // namespace

std::shared_ptr<const SourceKind> make_mqtt_source_kind(Network& network) {
  return std::make_shared<MqttSourceKind>(network);
}

}  // namespace outboxd
