#include "sinks/kafka/settings.hpp"

#include <algorithm>
#include <cctype>

#include "base/text.hpp"
#include "net/egress.hpp"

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

KafkaProperties read_properties(Fields& fields) {
  KafkaProperties properties;
  for (const auto& [key, value] : fields.object("properties").value_or(JsonView::trusted("{}")).members()) {
    if (value.is(JsonType::object) || value.is(JsonType::array)) {
      throw fields.invalid("properties." + key.string(),
                           "must be a string, a number or a boolean; in TOML, quote a name that has dots");
    }
    if (!value.is(JsonType::null)) properties.emplace_back(key.string(), value.string());
  }
  if (const auto fault = fault_of(properties)) throw fields.invalid("properties." + fault->name, fault->complaint);
  return properties;
}

}  // namespace

KafkaSettings KafkaSettings::read(Fields& fields) {
  KafkaSettings settings;
  settings.brokers = fields.required_string("brokers");
  if (!std::ranges::all_of(split(settings.brokers, ','), is_broker)) {
    throw fields.invalid("brokers", R"(must be hosts and ports with commas between, such as "k1:9092,k2:9092")");
  }
  settings.topic = fields.required_string("topic");
  const std::string& topic = settings.topic;
  if (!is_dotted_name(topic) || topic.size() > topic_bytes_max || topic == "." || topic == "..") {
    throw fields.invalid("topic", "must be 1 to 249 letters, digits, dots, _ or -");
  }
  settings.properties = read_properties(fields);
  return settings;
}

void KafkaSettings::write(JsonWriter& out) const {
  out.field("brokers", brokers).field("topic", topic).key("properties").begin_object();
  for (const auto& [name, value] : properties) out.field(name, value);
  out.end_object();
}

}  // namespace outboxd
