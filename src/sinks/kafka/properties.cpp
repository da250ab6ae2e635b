#include "sinks/kafka/properties.hpp"

#include <librdkafka/rdkafka.h>

#include <algorithm>
#include <array>
#include <memory>

#include "base/text.hpp"

namespace outboxd {
namespace {

struct Rule {
  std::string_view pattern;
  std::string_view complaint;
  /// What it may be set to all the same, because that changes nothing.
  std::array<std::string_view, 2> harmless;
};

constexpr std::string_view runs_code = "is refused, because it makes librdkafka load or run code";
constexpr std::string_view is_ours = "is set by outboxd itself";

constexpr std::array rules{
    Rule{"plugin.*", runs_code},
    Rule{"ssl.engine*", runs_code},
    Rule{"ssl.providers", runs_code},
    Rule{"sasl.kerberos.*", runs_code},
    Rule{"*oauthbearer*", "is refused: SASL is PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512"},
    Rule{"test.*", "is refused, because messages would go to a pretend cluster"},
    Rule{"bootstrap.servers", "is set from the field brokers"},
    Rule{"metadata.broker.list", "is set from the field brokers"},
    Rule{"acks", "must be all", {"all", "-1"}},
    Rule{"request.required.acks", "must be all", {"all", "-1"}},
    Rule{"enable.idempotence", "must be true", {"true"}},
    Rule{"transactional.id", "is refused: outboxd does not use Kafka transactions"},
    Rule{"delivery.report.only.error", is_ours},
    Rule{"enabled_events", is_ours},
    Rule{"log.queue", is_ours},
    Rule{"internal.*", is_ours},
};

std::optional<std::string> rule_broken(std::string_view name, const std::string& value) {
  // librdkafka also takes a topic's properties with this in front.
  if (name.starts_with("topic.")) name.remove_prefix(6);
  for (const Rule& rule : rules) {
    const bool harmless = !value.empty() && std::ranges::find(rule.harmless, value) != rule.harmless.end();
    if (matches_pattern(rule.pattern, name) && !harmless) return std::string(rule.complaint);
  }
  return std::nullopt;
}

std::string value_of(const rd_kafka_conf_t* conf, const char* name) {
  std::array<char, 64> value{};
  std::size_t size = value.size() - 1;
  rd_kafka_conf_get(conf, name, value.data(), &size);
  return value.data();
}

}  // namespace

std::optional<PropertyFault> fault_of(const KafkaProperties& properties) {
  const std::unique_ptr<rd_kafka_conf_t, void (*)(rd_kafka_conf_t*)> conf(rd_kafka_conf_new(), rd_kafka_conf_destroy);
  for (const auto& [name, value] : properties) {
    // librdkafka would read only up to the NUL, and so see something that the rules did not.
    if ((name + value).find('\0') != std::string::npos) {
      return PropertyFault{quote(name), "must not hold a NUL character"};
    }
    // First, because merely setting plugin.library.paths loads the library.
    if (auto complaint = rule_broken(name, value)) return PropertyFault{name, std::move(*complaint)};
    std::array<char, 512> error{};
    if (rd_kafka_conf_set(conf.get(), name.c_str(), value.c_str(), error.data(), error.size()) != RD_KAFKA_CONF_OK) {
      const std::string why = is_secret_property(name) ? "" : std::string(": ") + error.data();
      return PropertyFault{name, "is not taken by librdkafka" + why};
    }
  }
  // The default mechanism is Kerberos, which runs a shell command.
  const std::string mechanism = value_of(conf.get(), "sasl.mechanisms");
  if (value_of(conf.get(), "security.protocol").starts_with("sasl") && mechanism != "PLAIN" &&
      mechanism != "SCRAM-SHA-256" && mechanism != "SCRAM-SHA-512") {
    return PropertyFault{"sasl.mechanism", "must be PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512"};
  }
  return std::nullopt;
}

std::optional<std::string> scram_warning(const KafkaProperties& properties) {
  constexpr int mended_in = 0x020601FF;
  const bool chooses_scram = std::ranges::any_of(properties, [](const auto& property) {
    return property.first.starts_with("sasl.mechanism") && property.second.starts_with("SCRAM");
  });
  if (!chooses_scram || rd_kafka_version() >= mended_in) return std::nullopt;
  return std::string("this build has librdkafka ") + rd_kafka_version_str() +
         ", whose SCRAM login Kafka 4 refuses. Use the released binary, or build with librdkafka 2.6.1 or later";
}

bool is_secret_property(std::string_view name) {
  return matches_pattern("*password*", name) || matches_pattern("*secret*", name) || name == "ssl.key.pem";
}

}  // namespace outboxd
