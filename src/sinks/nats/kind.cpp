#include "sinks/nats/kind.hpp"

#include "model/destination.hpp"
#include "net/network.hpp"
#include "sinks/broker/sink.hpp"
#include "sinks/nats/session.hpp"

namespace outboxd {
namespace {

class NatsProtocol final : public broker::Protocol {
 public:
  explicit NatsProtocol(nats::Settings settings) : settings_(std::move(settings)) {}

  std::string topic_of(const Event& event) const override { return settings_.subject_of(event); }

  std::unique_ptr<broker::Session> connect(const broker::Server& server, const std::string& address,
                                           broker::Watchdog& watchdog) override {
    return std::make_unique<nats::NatsSession>(settings_, server, address, watchdog.timeout());
  }

 private:
  nats::Settings settings_;
};

class NatsKind final : public Kind {
 public:
  explicit NatsKind(Network& network) : network_(network) {}

  const KindTraits& traits() const override {
    static const KindTraits traits{.name = "nats",
                                   .label = "NATS",
                                   .about = "Messages in a JetStream stream",
                                   .fields = nats::Settings::declare()};
    return traits;
  }

  std::vector<FilledTemplate> fill_templates(JsonView settings, const Event& event) const override {
    return {{"subject", nats::Settings::read(settings).subject_of(event)}};
  }

  std::shared_ptr<Sink> make_sink(const SinkContext& context) const override {
    const auto settings = nats::Settings::read(context.settings().view());
    return std::make_shared<broker::BrokerSink>(broker::Plan{.name = "nats",
                                                             .protocol = std::make_unique<NatsProtocol>(settings),
                                                             .access = settings.access,
                                                             .policy = network_.policy(),
                                                             .timeout = context.destination.timeout},
                                                closer_);
  }

 private:
  JsonText complete(JsonText fields, const Fields& given) const override {
    nats::Settings::check(fields.view(), given);
    return fields;
  }

  Network& network_;
  mutable BackgroundCloser closer_;
};

}  // namespace

std::shared_ptr<const Kind> make_nats_kind(Network& network) { return std::make_shared<NatsKind>(network); }

}  // namespace outboxd
