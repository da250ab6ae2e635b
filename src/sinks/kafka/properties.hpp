#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace outboxd {

/// librdkafka's settings, in the order in which they are applied.
using KafkaProperties = std::vector<std::pair<std::string, std::string>>;

struct PropertyFault {
  std::string name;
  /// Reads on from the name, and never quotes a secret.
  std::string complaint;
};

/// The first property that librdkafka does not take, that would load or run code, or that would break a promise of
/// ours.
std::optional<PropertyFault> fault_of(const KafkaProperties& properties);

bool is_secret_property(std::string_view name);

/// Set if the properties choose SCRAM, and the librdkafka that runs here sends its nonce twice.
std::optional<std::string> scram_warning(const KafkaProperties& properties);

}  // namespace outboxd
