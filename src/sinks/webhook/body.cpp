#include "sinks/webhook/body.hpp"

#include <stdexcept>

#include "base/text.hpp"
#include "sinks/templates/escapes.hpp"

namespace outboxd {
namespace {

bool is_one_tag(const Template& text) {
  return text.nodes().size() == 1 && text.nodes()[0].type == Template::Node::Type::value;
}

bool is_markup(std::string_view content_type) {
  const std::string type = to_lower(trim(content_type.substr(0, content_type.find(';'))));
  return type.ends_with("xml") || type.ends_with("html");
}

std::string form_of(JsonView object) {
  if (!object.is(JsonType::object)) throw RenderError("The body is no object for this event, so it makes no form");
  std::string form;
  for (const auto& [key, value] : object.members()) {
    form.append(form.empty() ? "" : "&").append(percent_encode(key.string())).append("=");
    if (!value.is(JsonType::null)) form += percent_encode(value.string());
  }
  return form;
}

}  // namespace

WebhookBody::WebhookBody(std::string_view format, JsonView source, std::string_view given_type) {
  const bool is_string = source.is(JsonType::string);
  if (format == "text") {
    if (!is_string)
      throw std::invalid_argument(R"(must be a string such as "Order {{record_id}}" for body_format text)");
    format_ = Format::text;
    text_.emplace(source.string());
    escape_ = is_markup(given_type) ? as_html : as_text;
  } else if (format == "form") {
    format_ = Format::form;
    if (is_string && !is_one_tag(Template(source.string()))) {
      text_.emplace(source.string());
      escape_ = as_form_value;
    } else if (!is_string && !source.is(JsonType::object) && !source.is(JsonType::null)) {
      throw std::invalid_argument(R"(must be an object such as {"order":"{{record_id}}"} for body_format form)");
    }
  } else if (!source.is(JsonType::null) && !source.is(JsonType::object) && !source.is(JsonType::array) &&
             !source.string().starts_with("{{")) {
    throw std::invalid_argument(
        R"(must be JSON such as {"text":"Order {{record_id}}"}, not a string that holds JSON. For plain text, set body_format)");
  }
  if (!text_ && !source.is(JsonType::null)) json_.emplace(source);
}

std::string_view WebhookBody::content_type() const {
  if (format_ == Format::form) return "application/x-www-form-urlencoded";
  return format_ == Format::text ? "text/plain; charset=utf-8" : "application/json";
}

std::string WebhookBody::of_event(const Event& event) const {
  if (text_) return text_->render(event.scope(), escape_, limits::webhook_rendered_bytes_max);
  JsonWriter out;
  write_json(out, event);
  return format_ == Format::form ? form_of(out.take_json().view()) : out.take();
}

std::string WebhookBody::of_batch(const std::vector<Delivery>& batch) const {
  JsonWriter out;
  out.begin_object().field("type", "outboxd.batch").field("timestamp", batch.back().event->timestamp());
  out.key("data").begin_array();
  for (const Delivery& delivery : batch) write_json(out, *delivery.event);
  return out.end_array().end_object().take();
}

void WebhookBody::write_json(JsonWriter& out, const Event& event) const {
  if (json_) {
    json_->render(out, event.scope());
  } else {
    out.value(event.json());
  }
}

}  // namespace outboxd
