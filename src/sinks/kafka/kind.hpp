#pragma once

#include "model/kind.hpp"

namespace outboxd {

class Network;

/// Messages on a Kafka topic. Destroying the kind waits until its sinks' connections are closed.
std::shared_ptr<const Kind> make_kafka_kind(Network& network);

}  // namespace outboxd
