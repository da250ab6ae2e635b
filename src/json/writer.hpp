#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/time.hpp"
#include "json/view.hpp"

namespace outboxd {

/// Writes compact JSON, and embeds stored JSON byte for byte. The caller balances its brackets.
class JsonWriter {
 public:
  JsonWriter& begin_object() { return open('{'); }
  JsonWriter& end_object() { return close('}'); }
  JsonWriter& begin_array() { return open('['); }
  JsonWriter& end_array() { return close(']'); }

  JsonWriter& key(std::string_view name);
  JsonWriter& key(JsonView quoted_name);

  JsonWriter& value(std::string_view text);
  JsonWriter& value(const char* text) { return value(std::string_view(text)); }
  JsonWriter& value(JsonView json) { return token(json.text()); }
  JsonWriter& value(const JsonText& json) { return token(json.text()); }
  JsonWriter& value(bool flag) { return token(flag ? "true" : "false"); }
  JsonWriter& value(double number);
  JsonWriter& value(WallTime time) { return value(format_time(time)); }
  JsonWriter& value(std::nullopt_t /*none*/) { return token("null"); }

  template <typename Number>
  requires std::integral<Number> || std::is_enum_v<Number> JsonWriter& value(Number number) {
    return token(std::to_string(static_cast<std::int64_t>(number)));
  }

  template <typename Value>
  JsonWriter& value(const std::optional<Value>& maybe) {
    return maybe ? value(*maybe) : value(std::nullopt);
  }

  template <typename Value>
  JsonWriter& value(const std::vector<Value>& values) {
    begin_array();
    for (const Value& each : values) value(each);
    return end_array();
  }

  template <typename Value>
  JsonWriter& field(std::string_view name, const Value& content) {
    return key(name).value(content);
  }

  /// Copies every member of `object` into the object being written.
  JsonWriter& members_of(JsonView object);

  void reserve(std::size_t bytes) { text_.reserve(bytes); }
  std::size_t size() const { return text_.size(); }
  std::string take() { return std::move(text_); }
  JsonText take_json() { return JsonText::trusted(take()); }

 private:
  void separate();
  JsonWriter& token(std::string_view text);
  JsonWriter& open(char bracket);
  JsonWriter& close(char bracket);

  std::string text_;
};

/// `{"name":content}`
template <typename Value>
JsonText json_object(std::string_view name, const Value& content) {
  return JsonWriter().begin_object().field(name, content).end_object().take_json();
}

}  // namespace outboxd
