#pragma once

#include "model/sink.hpp"
#include "sinks/closer.hpp"
#include "sinks/kafka/publisher.hpp"

namespace outboxd {

/// Has no thread and no connection until its first send.
class KafkaSink final : public Sink {
 public:
  KafkaSink(ProducerPlan plan, BackgroundCloser& closer) : plan_(std::move(plan)), closer_(closer) {}
  ~KafkaSink() override;

  SinkShape shape() const override;
  Cancel send(std::vector<Delivery> batch, Done done) override;

 private:
  ProducerPlan plan_;
  BackgroundCloser& closer_;
  std::unique_ptr<Publisher> publisher_;
};

}  // namespace outboxd
