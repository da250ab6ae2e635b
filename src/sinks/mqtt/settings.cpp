#include "sinks/mqtt/settings.hpp"

#include <mosquitto.h>

#include <algorithm>

#include "sinks/link_fields.hpp"
#include "sinks/shared_fields.hpp"
#include "sinks/templates/escapes.hpp"

namespace outboxd::mqtt {
namespace {

/// The protocol's limit on any string.
constexpr std::size_t string_bytes_max = 65535;
/// Mosquitto's, beyond which it hangs up.
constexpr std::ptrdiff_t topic_levels_max = 200;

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
      ca_file_field(),
      client_certificate_field(),
      client_key_field(),
  };
}

void Settings::check(JsonView fields, const Fields& given) {
  broker::check_access(fields, given, schemes());
  const auto access = broker::Access::read(fields, schemes());
  if (!access.servers.front().is_secure && (access.ca_file || access.identity)) {
    throw given.invalid(access.ca_file ? "ca_file" : "client_certificate", "needs a url that starts with mqtts://");
  }
}

Settings Settings::read(JsonView settings) {
  return {.access = broker::Access::read(settings, schemes()),
          .topic = Template(settings["topic"].string()),
          .retain = settings["retain"].is_true(),
          .client_id = Fields(settings).string("client_id").value_or(""),
          .protocol = settings["protocol"].string()};
}

std::string Settings::topic_of(const Event& event) const {
  std::string name = topic.render(event.scope(), as_mqtt_level, string_bytes_max);
  if (const auto fault = fault_of(name)) throw RenderError("This event's topic " + *fault);
  return name;
}

}  // namespace outboxd::mqtt
