// An event on the first line, and then a template.
#include "base/expect.hpp"
#include "base/problem.hpp"
#include "fuzz/input.hpp"
#include "sinks/templates/escapes.hpp"
#include "sinks/templates/json_template.hpp"
#include "sinks/templates/url_template.hpp"

namespace outboxd::test {
namespace {

constexpr std::size_t rendered_bytes_max = 64 * kib;

template <typename Action>
void unless_refused(const Action& action) try {
  action();
} catch (const RenderError&) {
} catch (const std::invalid_argument&) {
}

void fill(std::string_view source, JsonView event) {
  for (const Escape escape :
       {as_text, as_html, as_form_value, as_path_segment, as_header_value, as_mqtt_level, as_nats_token}) {
    unless_refused([&] { Template(source).render(event, escape, rendered_bytes_max); });
  }
  unless_refused([&] {
    const std::string origin = "https://shop.example/";
    expect(UrlTemplate(origin + std::string(source)).render(event).starts_with(origin), "no value changes the host");
  });
  const JsonText json = JsonText::parse(source);
  unless_refused([&] {
    JsonWriter out;
    JsonTemplate(json.view()).render(out, event);
    try {
      JsonText::parse(out.take(), 2 * JsonText::depth_max);
    } catch (const Problem&) {
      expect(false, "a JSON template gives JSON");
    }
  });
}

}  // namespace

void fuzz(std::string_view input) try {
  const auto [event, source] = split_line(input);
  fill(source, JsonText::parse(event).view());
} catch (const Problem&) {
}

}  // namespace outboxd::test
