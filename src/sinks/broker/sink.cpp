#include "sinks/broker/sink.hpp"

#include "model/limits.hpp"

namespace outboxd::broker {

BrokerSink::~BrokerSink() {
  if (sender_) closer_.close(std::move(sender_));
}

SinkShape BrokerSink::shape() const {
  // Not atomic: a broker answers for each message alone. Two, so that the next is ready when one ends.
  return {.batch_size = limits::batch_size_max,
          .requests_max = 2,
          .rate_counts_deliveries = true,
          .outlasts_timeout = true};
}

Sink::Cancel BrokerSink::send(std::vector<Delivery> batch, Done done) {
  return sender().carry(std::move(batch), false, std::move(done));
}

Sink::Cancel BrokerSink::test(std::shared_ptr<const Event> event, Done done) {
  return sender().carry({Delivery{.event = std::move(event)}}, true, std::move(done));
}

BatchSender& BrokerSink::sender() {
  if (!sender_) sender_ = std::make_shared<BatchSender>(std::move(plan_));
  return *sender_;
}

}  // namespace outboxd::broker
