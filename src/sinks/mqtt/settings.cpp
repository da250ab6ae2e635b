#include "sinks/mqtt/settings.hpp"

#include "sinks/templates/escapes.hpp"

namespace outboxd::mqtt {
namespace {

std::optional<std::string> fault_of(const std::string& topic) {
  if (topic.find_first_of("+#") != std::string::npos) return "holds + or #, which are only for subscribing";
  return fault_of_topic(topic);
}

void check_topic(JsonView value) {
  if (const auto fault = fault_of(Template(value.string()).outline())) throw std::invalid_argument(*fault);
}

}  // namespace

FieldList Settings::declare() {
  return Login::declare({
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
  });
}

Settings Settings::read(JsonView settings) {
  return {.login = Login::read(settings),
          .topic = Template(settings["topic"].string()),
          .retain = settings["retain"].is_true()};
}

std::string Settings::topic_of(const Event& event) const {
  std::string name = topic.render(event.scope(), as_mqtt_level, string_bytes_max);
  if (const auto fault = fault_of(name)) throw RenderError("This event's topic " + *fault);
  return name;
}

}  // namespace outboxd::mqtt
