#include "json/view.hpp"

#include <algorithm>
#include <unordered_map>

#include "base/text.hpp"
#include "json/content.hpp"
#include "json/path.hpp"
#include "json/writer.hpp"

namespace outboxd {
namespace {

/// Just past the closing quote of the string that opens at `open`.
std::size_t string_end(std::string_view text, std::size_t open) {
  for (auto at = text.find('"', open + 1); at != std::string_view::npos; at = text.find('"', at + 1)) {
    std::size_t before = at - 1;
    while (text[before] == '\\') --before;
    if ((at - before) % 2 == 1) return at + 1;
  }
  return text.size();
}

bool is_named(JsonView name, std::string_view key) {
  // An escape is longer than what it stands for.
  if (name.text().size() < key.size() + 2) return false;
  std::string scratch;
  return content_of(name, scratch) == key;
}

/// Takes the value at the front of `rest`, and the punctuation mark after it.
JsonView take_value(std::string_view& rest) {
  std::size_t at = 0;
  for (int depth = 0; at < rest.size();) {
    const char byte = rest[at];
    if (depth == 0 && (byte == ',' || byte == ':')) break;
    if (byte == '{' || byte == '[') ++depth;
    if (byte == '}' || byte == ']') --depth;
    at = byte == '"' ? string_end(rest, at) : at + 1;
  }
  const auto value = JsonView::trusted(rest.substr(0, at));
  rest.remove_prefix(std::min(at + 1, rest.size()));
  return value;
}

std::string_view inside(JsonView container, JsonType wanted) {
  return container.is(wanted) ? container.text().substr(1, container.text().size() - 2) : std::string_view();
}

void write_patched(JsonWriter& out, JsonView target, JsonView patch) {
  if (!patch.is(JsonType::object)) {
    out.value(patch);
    return;
  }
  const auto changes = patch.members();
  std::unordered_map<std::string, JsonView> unused;
  for (const auto& [key, value] : changes) unused.emplace(key.string(), value);

  out.begin_object();
  for (const auto& [key, value] : target.members()) {
    const auto change = unused.extract(key.string());
    if (!change) {
      out.key(key).value(value);
    } else if (!change.mapped().is(JsonType::null)) {
      write_patched(out.key(key), value, change.mapped());
    }
  }
  for (const auto& [key, value] : changes) {
    if (!value.is(JsonType::null) && unused.contains(key.string())) {
      write_patched(out.key(key), JsonView::trusted("null"), value);
    }
  }
  out.end_object();
}

}  // namespace

JsonType JsonView::type() const {
  switch (text_.front()) {
    case '{': return JsonType::object;
    case '[': return JsonType::array;
    case '"': return JsonType::string;
    case 'n': return JsonType::null;
    case 't':
    case 'f': return JsonType::boolean;
    default: return JsonType::number;
  }
}

std::vector<JsonMember> JsonView::members() const {
  std::vector<JsonMember> result;
  for (auto rest = inside(*this, JsonType::object); !rest.empty();) {
    const JsonView key = take_value(rest);
    result.push_back({key, take_value(rest)});
  }
  return result;
}

std::vector<JsonView> JsonView::elements() const {
  std::vector<JsonView> result;
  for (auto rest = inside(*this, JsonType::array); !rest.empty();) result.push_back(take_value(rest));
  return result;
}

std::optional<JsonView> JsonView::find(std::string_view key) const {
  for (auto rest = inside(*this, JsonType::object); !rest.empty();) {
    const JsonView name = take_value(rest);
    const JsonView value = take_value(rest);
    if (is_named(name, key)) return value;
  }
  return std::nullopt;
}

std::optional<JsonView> step_into(JsonView parent, std::string_view name) {
  if (!parent.is(JsonType::array)) return parent.find(name);
  auto index = parse_integer(name).value_or(-1);
  for (auto rest = inside(parent, JsonType::array); index >= 0 && !rest.empty(); --index) {
    const JsonView element = take_value(rest);
    if (index == 0) return element;
  }
  return std::nullopt;
}

std::optional<JsonView> JsonView::at_path(std::string_view path) const { return follow_path(*this, path, step_into); }

std::string JsonView::string() const { return is(JsonType::string) ? decode_json_string(text_) : std::string(text_); }

std::optional<std::int64_t> JsonView::integer() const { return parse_integer(text_); }

JsonText JsonText::trusted(std::string text) {
  JsonText json;
  json.text_ = std::move(text);
  return json;
}

JsonText merge_patch(JsonView target, JsonView patch) {
  JsonWriter out;
  write_patched(out, target, patch);
  return out.take_json();
}

NumberParts split_json_number(std::string_view number) {
  NumberParts parts{.sign = number.starts_with('-') ? -1 : 1};
  if (parts.sign < 0) number.remove_prefix(1);
  if (const auto mark = number.find_first_of("eE"); mark != std::string_view::npos) {
    // An exponent too long to read is a negative one: the other kind is refused as out of range.
    constexpr std::int64_t lowest = -(1LL << 60);
    const auto exponent = parse_integer(number.substr(mark + (number[mark + 1] == '+' ? 2 : 1)));
    parts.exponent = std::clamp(exponent.value_or(lowest), lowest, -lowest);
    number = number.substr(0, mark);
  }
  parts.exponent += static_cast<std::int64_t>(std::min(number.find('.'), number.size()));
  parts.digits = number;
  std::erase(parts.digits, '.');
  const auto first = parts.digits.find_first_not_of('0');
  if (first == std::string::npos) return {};
  parts.exponent -= static_cast<std::int64_t>(first);
  parts.digits = parts.digits.substr(first, parts.digits.find_last_not_of('0') + 1 - first);
  return parts;
}

int compare_json_numbers(std::string_view left, std::string_view right) {
  const NumberParts first = split_json_number(left);
  const NumberParts second = split_json_number(right);
  if (first.sign != second.sign) return first.sign - second.sign;
  if (first.exponent != second.exponent) return first.exponent < second.exponent ? -first.sign : first.sign;
  return first.sign * std::clamp(first.digits.compare(second.digits), -1, 1);
}

}  // namespace outboxd
