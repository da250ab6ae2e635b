#pragma once

#include <memory>
#include <optional>

#include "model/sink.hpp"
#include "sinks/broker/batch_sender.hpp"
#include "sinks/closer.hpp"

namespace outboxd::broker {

/// Has no thread and no connection until its first send.
class BrokerSink final : public Sink {
 public:
  /// `closer` outlives it.
  BrokerSink(Plan plan, BackgroundCloser& closer) : plan_(std::move(plan)), closer_(closer) {}
  ~BrokerSink() override;

  SinkShape shape() const override;
  Cancel send(std::vector<Delivery> batch, Done done) override;
  Cancel test(std::shared_ptr<const Event> event, Done done) override;

 private:
  BatchSender& sender();

  /// Until the sender takes it.
  Plan plan_;
  BackgroundCloser& closer_;
  std::shared_ptr<BatchSender> sender_;
};

}  // namespace outboxd::broker
