#include "sinks/mqtt/login.hpp"

#include <mosquitto.h>

#include <algorithm>

#include "base/text.hpp"
#include "sinks/link_fields.hpp"
#include "sinks/shared_fields.hpp"

namespace outboxd::mqtt {
namespace {

/// Mosquitto's, beyond which it hangs up.
constexpr std::ptrdiff_t topic_levels_max = 200;
constexpr std::size_t alpn_bytes_max = 255;
constexpr int https_port = 443;

std::vector<broker::Scheme> schemes() { return {{"mqtt", 1883, false}, {"mqtts", 8883, true}}; }

bool is_mqtt_string(std::string_view text) {
  return text.size() <= string_bytes_max &&
         mosquitto_validate_utf8(text.data(), static_cast<int>(text.size())) == MOSQ_ERR_SUCCESS;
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

std::optional<std::string> fault_of_topic(const std::string& topic) {
  if (topic.empty()) return "is empty";
  if (std::ranges::count(topic, '/') >= topic_levels_max) return "has over 200 levels";
  if (!is_mqtt_string(topic)) return "is too long, or holds a character that MQTT does not allow";
  return std::nullopt;
}

FieldList Login::declare(const FieldList& own) {
  FieldList fields{
      broker::servers_field({.name = "url",
                             .label = "Broker",
                             .help = "mqtt://, or mqtts:// for TLS.",
                             .example = "mqtts://broker.example.com"},
                            schemes()),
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
  fields.insert(fields.begin() + 1, own.begin(), own.end());
  return fields;
}

void Login::check(JsonView fields, const Fields& given) {
  broker::check_access(fields, given, schemes());
  if (broker::Access::read(fields, schemes()).servers.front().is_secure) return;
  for (const char* name : {"ca_file", "client_certificate", "alpn"}) {
    if (fields[name].is(JsonType::string)) throw given.invalid(name, "needs a url that starts with mqtts://");
  }
}

Login Login::read(JsonView settings) {
  return {.access = broker::Access::read(settings, schemes()),
          .client_id = Fields(settings).string("client_id").value_or(""),
          .protocol = settings["protocol"].string(),
          .alpn = Fields(settings).string("alpn")};
}

std::optional<std::string> Login::alpn_for(const broker::Server& server) const {
  // Not for every server on this port: a proxy that knows only HTTP's names refuses a handshake with any other.
  if (alpn || server.port != https_port || !is_amazon(server.host)) return alpn;
  return access.identity ? "x-amzn-mqtt-ca" : "mqtt";
}

}  // namespace outboxd::mqtt
