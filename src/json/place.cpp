#include "json/place.hpp"

#include "base/text.hpp"
#include "json/writer.hpp"

namespace outboxd {
namespace {

/// `parent` with `value` at the end of `path`, no part of which it has yet.
std::string with_new_member(JsonView parent, std::string_view path, JsonView value) {
  const auto steps = path.ends_with('.') ? std::vector{path} : split(path, '.');
  JsonWriter out;
  out.begin_object().members_of(parent).key(steps.front());
  for (std::size_t level = 1; level < steps.size(); ++level) out.begin_object().key(steps[level]);
  out.value(value);
  for (std::size_t level = 0; level < steps.size(); ++level) out.end_object();
  return out.take();
}

}  // namespace

Place Place::of(JsonView data, std::string_view path) {
  if (const auto value = data.at_path(path)) return {data, *value, {}};
  // A dot at the very end is part of a name.
  for (auto dot = path.rfind('.', path.size() - 2); dot != std::string_view::npos && dot > 0;
       dot = path.rfind('.', dot - 1)) {
    if (const auto value = data.at_path(path.substr(0, dot))) return {data, *value, path.substr(dot + 1)};
  }
  return {data, data, path};
}

JsonText Place::filled_with(JsonView value) const {
  std::string text(data.text());
  text.replace(static_cast<std::size_t>(reached.text().data() - data.text().data()), reached.text().size(),
               missing.empty() ? std::string(value.text()) : with_new_member(reached, missing, value));
  return JsonText::trusted(std::move(text));
}

}  // namespace outboxd
