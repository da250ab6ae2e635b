#include "sinks/kafka/sink.hpp"

#include "model/limits.hpp"

namespace outboxd {

KafkaSink::~KafkaSink() {
  // librdkafka joins its threads, and one of them may be stuck in a name lookup.
  if (publisher_) closer_.close(std::move(publisher_));
}

SinkShape KafkaSink::shape() const {
  // Not atomic: even an idempotent producer can store a key's second message and fail its first.
  // One at a time: librdkafka merges batches in flight, and a broker would refuse good messages along with a bad one.
  return {.batch_size = limits::batch_size_max, .requests_max = 1, .rate_counts_deliveries = true};
}

Sink::Cancel KafkaSink::send(std::vector<Delivery> batch, Done done) {
  if (!publisher_) publisher_ = std::make_unique<Publisher>(plan_);
  return publisher_->publish(std::move(batch), std::move(done));
}

}  // namespace outboxd
