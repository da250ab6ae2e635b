#include "sinks/mqtt/settings.hpp"

#include <mosquitto.h>

#include <algorithm>

#include "base/text.hpp"
#include "sinks/link_fields.hpp"
#include "sinks/shared_fields.hpp"
#include "sinks/templates/escapes.hpp"

namespace outboxd::mqtt {
namespace {

/// The protocol's limit on any string.
constexpr std::size_t string_bytes_max = 65535;
/// Mosquitto's, beyond which it hangs up.
constexpr std::ptrdiff_t topic_levels_max = 200;
constexpr std::size_t alpn_bytes_max = 255;
constexpr int https_port = 443;

std::vector<broker::Scheme> schemes() { return {{"mqtt", 1883, false}, {"mqtts", 8883, true}}; }

bool is_mqtt_string(std::string_view text) {
  return text.size() <= string_bytes_max &&
         mosquitto_validate_utf8(text.data(), static_cast<int>(text.size())) == MOSQ_ERR_SUCCESS;
}

std::optional<std::string> fault_of(const std::string& topic) {
  if (topic.empty()) return "is empty";
  if (topic.find_first_of("+#") != std::string::npos) return "holds + or #, which are only for subscribing";
  if (std::ranges::count(topic, '/') >= topic_levels_max) return "has over 200 levels";
  if (!is_mqtt_string(topic)) return "is too long, or holds a character that MQTT does not allow";
  return std::nullopt;
}

void check_topic(JsonView value) {
  if (const auto fault = fault_of(Template(value.string()).outline())) throw std::invalid_argument(*fault);
}

void check_client_id(JsonView value) {
  const std::string id = value.string();
  if (id.empty() || !is_mqtt_string(id)) throw std::invalid_argument("must be 1 to 65535 bytes of plain text");
}

void check_alpn(JsonView value) {
  const std::string name = value.string();
  if (name.empty() || name.size() > alpn_bytes_max) throw std::invalid_argument("must be 1 to 255 bytes");
}

bool is_amazon(const std::string& host) {
  const std::string name = to_lower(host);
  return name.ends_with(".amazonaws.com") || name.ends_with(".amazonaws.com.cn");
}

}  // namespace

FieldList Settings::declare() {
  return {
      broker::servers_field({.name = "url",
                             .label = "Broker",
                             .help = "mqtt://, or mqtts:// for TLS.",
                             .example = "mqtts://broker.example.com"},
                            schemes()),
      {.name = "topic",
       .label = "Topic",
       .help = "A template. A value cannot add a level or a wildcard.",
       .example = "shop/{{collection}}/{{record_id}}",
       .required = true,
       .role = FieldRole::address,
       .check = check_topic},
      {.name = "retain",
       .type = FieldType::boolean,
       .label = "Retain",
       .help = "The broker keeps each topic's last event for later subscribers.",
       .fallback = "false"},
      username_field(),
      password_field(),
      {.name = "client_id",
       .label = "Client id",
       .help = "For a broker that asks for a certain one. The default is random.",
       .role = FieldRole::credential,
       .check = check_client_id},
      {.name = "protocol",
       .label = "MQTT version",
       .help = "auto is 5, or 3.1.1 where the broker refuses that.",
       .fallback = R"("auto")",
       .role = FieldRole::credential,
       .choices = {"auto", "5", "3.1.1"}},
      {.name = "alpn",
       .type = FieldType::line,
       .label = "ALPN",
       .help = "The protocol to name in TLS, for a broker that shares port 443. AWS IoT's is known.",
       .example = "mqtt",
       .role = FieldRole::credential,
       .check = check_alpn},
      ca_file_field(),
      client_certificate_field(),
      client_key_field(),
  };
}

void Settings::check(JsonView fields, const Fields& given) {
  broker::check_access(fields, given, schemes());
  if (broker::Access::read(fields, schemes()).servers.front().is_secure) return;
  for (const char* name : {"ca_file", "client_certificate", "alpn"}) {
    if (fields[name].is(JsonType::string)) throw given.invalid(name, "needs a url that starts with mqtts://");
  }
}

Settings Settings::read(JsonView settings) {
  return {.access = broker::Access::read(settings, schemes()),
          .topic = Template(settings["topic"].string()),
          .retain = settings["retain"].is_true(),
          .client_id = Fields(settings).string("client_id").value_or(""),
          .protocol = settings["protocol"].string(),
          .alpn = Fields(settings).string("alpn")};
}

std::string Settings::topic_of(const Event& event) const {
  std::string name = topic.render(event.scope(), as_mqtt_level, string_bytes_max);
  if (const auto fault = fault_of(name)) throw RenderError("This event's topic " + *fault);
  return name;
}

std::optional<std::string> Settings::alpn_for(const broker::Server& server) const {
  // Not for every server on this port: a proxy that knows only HTTP's names refuses a handshake with any other.
  if (alpn || server.port != https_port || !is_amazon(server.host)) return alpn;
  return access.identity ? "x-amzn-mqtt-ca" : "mqtt";
}

}  // namespace outboxd::mqtt
