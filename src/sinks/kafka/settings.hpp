#pragma once

#include <string>

#include "domain/field.hpp"
#include "sinks/kafka/properties.hpp"

namespace outboxd {

struct KafkaSettings {
  std::string brokers;
  std::string topic;
  KafkaProperties properties;

  static FieldList declare();
  /// `settings` has passed the declarations' checks.
  static KafkaSettings read(JsonView settings);
};

}  // namespace outboxd
