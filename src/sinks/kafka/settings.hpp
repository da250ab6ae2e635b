#pragma once

#include <optional>
#include <string>

#include "model/field.hpp"
#include "net/client_identity.hpp"
#include "sinks/kafka/properties.hpp"

namespace outboxd {

struct KafkaSettings {
  std::string brokers;
  std::string topic;
  KafkaProperties properties;
  std::optional<ClientIdentity> identity;

  static FieldList declare();
  /// The rules that span fields. Throws `given.invalid(…)`.
  static void check(JsonView settings, const Fields& given);
  /// `settings` has passed the declarations' checks.
  static KafkaSettings read(JsonView settings);
};

}  // namespace outboxd
