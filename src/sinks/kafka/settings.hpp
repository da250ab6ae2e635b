#pragma once

#include <string>

#include "base/fields.hpp"
#include "base/json_writer.hpp"
#include "sinks/kafka/properties.hpp"

namespace outboxd {

struct KafkaSettings {
  std::string brokers;
  std::string topic;
  KafkaProperties properties;

  /// Throws a `Problem` that names the field at fault.
  static KafkaSettings read(Fields& fields);
  void write(JsonWriter& out) const;
};

}  // namespace outboxd
