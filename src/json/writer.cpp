#include "json/writer.hpp"

#include <fmt/core.h>

#include <cmath>

namespace outboxd {

JsonWriter& JsonWriter::key(std::string_view name) {
  value(name).text_ += ':';
  return *this;
}

JsonWriter& JsonWriter::key(JsonView quoted_name) {
  value(quoted_name).text_ += ':';
  return *this;
}

JsonWriter& JsonWriter::value(std::string_view text) {
  separate();
  append_json_string(text_, text);
  return *this;
}

JsonWriter& JsonWriter::value(double number) {
  return std::isfinite(number) ? token(fmt::format("{}", number)) : value(std::nullopt);
}

JsonWriter& JsonWriter::members_of(JsonView object) {
  for (const auto& member : object.members()) key(member.key).value(member.value);
  return *this;
}

void JsonWriter::separate() {
  if (!text_.empty() && text_.back() != '{' && text_.back() != '[' && text_.back() != ':') text_ += ',';
}

JsonWriter& JsonWriter::token(std::string_view text) {
  separate();
  text_ += text;
  return *this;
}

JsonWriter& JsonWriter::open(char bracket) {
  separate();
  return close(bracket);
}

JsonWriter& JsonWriter::close(char bracket) {
  text_ += bracket;
  return *this;
}

}  // namespace outboxd
