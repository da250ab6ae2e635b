#include "sinks/kafka/settings.hpp"

#include <algorithm>
#include <cctype>
#include <stdexcept>

#include "base/text.hpp"
#include "net/egress.hpp"
#include "sinks/link_fields.hpp"

namespace outboxd {
namespace {

constexpr std::size_t topic_bytes_max = 249;

/// What both a topic and a host name are made of.
bool is_dotted_name(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](unsigned char byte) {
    return std::isalnum(byte) != 0 || byte == '.' || byte == '_' || byte == '-';
  });
}

bool is_broker(std::string_view text) {
  std::string_view host = trim(text);
  if (const auto colon = host.rfind(':'); colon != std::string_view::npos && !host.ends_with(']')) {
    const auto port = parse_integer(host.substr(colon + 1)).value_or(0);
    if (port < 1 || port > 65535) return false;
    host = host.substr(0, colon);
  }
  return host.starts_with('[') ? IpAddress::parse(host).has_value() : is_dotted_name(host);
}

KafkaProperties properties_in(JsonView object) {
  KafkaProperties properties;
  for (const auto& [key, value] : object.members()) {
    if (value.is(JsonType::object) || value.is(JsonType::array)) {
      throw MemberFault(key.string(), "must be a string, a number or a boolean; in TOML, quote a name that has dots");
    }
    if (!value.is(JsonType::null)) properties.emplace_back(key.string(), value.string());
  }
  return properties;
}

void check_properties(JsonView object) {
  if (const auto fault = fault_of(properties_in(object))) throw MemberFault(fault->name, fault->complaint);
}

void check_brokers(JsonView value) {
  const std::string brokers = value.string();
  if (!std::ranges::all_of(split(brokers, ','), is_broker)) {
    throw std::invalid_argument(R"(must be hosts and ports with commas between, such as "k1:9092,k2:9092")");
  }
}

void check_topic(JsonView value) {
  const std::string topic = value.string();
  if (!is_dotted_name(topic) || topic.size() > topic_bytes_max || topic == "." || topic == "..") {
    throw std::invalid_argument("must be 1 to 249 letters, digits, dots, _ or -");
  }
}

}  // namespace

FieldList KafkaSettings::declare() {
  return {
      {.name = "brokers",
       .label = "Brokers",
       .help = "Hosts and ports, with commas between.",
       .example = "kafka-1:9092,kafka-2:9092",
       .required = true,
       .role = FieldRole::address,
       .check = check_brokers},
      {.name = "topic",
       .label = "Topic",
       .help = "Create it first, unless the cluster makes topics by itself.",
       .required = true,
       .role = FieldRole::address,
       .check = check_topic},
      {.name = "properties",
       .type = FieldType::pairs,
       .label = "Properties",
       .help = "Passed to librdkafka, for TLS, SASL and tuning.",
       .example = "security.protocol: SASL_SSL",
       .fallback = "{}",
       .secret = Secret::values,
       .is_secret_key = is_secret_property,
       .role = FieldRole::credential,
       .check = check_properties},
      client_certificate_field(),
      client_key_field(),
  };
}

void KafkaSettings::check(JsonView settings, const Fields& given) {
  check_client_identity(settings, given);
  if (!client_identity_of(settings)) return;
  for (const auto& [name, value] : properties_in(settings["properties"])) {
    if (name == "security.protocol" && !to_lower(value).ends_with("ssl")) {
      throw given.invalid("client_certificate", "needs the property security.protocol to be ssl or sasl_ssl");
    }
    if (name.starts_with("ssl.certificate.") || (name.starts_with("ssl.key") && name != "ssl.key.password")) {
      throw given.invalid("properties." + name, "cannot stand beside client_certificate");
    }
  }
}

KafkaSettings KafkaSettings::read(JsonView settings) {
  return {.brokers = settings["brokers"].string(),
          .topic = settings["topic"].string(),
          .properties = properties_in(settings["properties"]),
          .identity = client_identity_of(settings)};
}

}  // namespace outboxd
