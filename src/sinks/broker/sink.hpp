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
  BrokerSink(Plan plan, Closer& closer) : plan_(std::move(plan)), closer_(closer) {}
  ~BrokerSink() override;

  SinkShape shape() const override;
  Cancel send(std::vector<Delivery> batch, Done done) override;
  Cancel test(std::shared_ptr<const Event> event, Done done) override;

 private:
  Courier& courier();

  /// Until the courier takes it.
  Plan plan_;
  Closer& closer_;
  std::shared_ptr<Courier> courier_;
};

}  // namespace outboxd::broker
