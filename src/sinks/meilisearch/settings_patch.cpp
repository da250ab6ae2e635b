#include "sinks/meilisearch/settings_patch.hpp"

#include <algorithm>
#include <array>

#include "json/writer.hpp"

namespace outboxd::meilisearch {
namespace {

/// The objects that are patched member by member. Any other, such as `synonyms`, is replaced whole.
constexpr std::array<std::string_view, 5> groups{"embedders", "faceting", "minWordSizeForTypos", "pagination",
                                                 "typoTolerance"};

bool is_group(const JsonMember& member) {
  return member.value.is(JsonType::object) && std::ranges::count(groups, member.key.string()) > 0;
}

}  // namespace

JsonText reset_of(JsonView settings) {
  JsonWriter out;
  out.begin_object();
  for (const JsonMember& member : settings.members()) {
    out.key(member.key).value(is_group(member) ? reset_of(member.value) : JsonText());
  }
  return out.end_object().take_json();
}

JsonText patch_of(JsonView settings, JsonView reset) {
  JsonWriter out;
  out.begin_object();
  for (const JsonMember& member : settings.members()) {
    out.key(member.key);
    out.value(is_group(member) ? patch_of(member.value, reset[member.key.string()]) : JsonText(member.value));
  }
  for (const auto& [key, value] : reset.members()) {
    if (!settings.find(key.string())) out.key(key).value(value);
  }
  return out.end_object().take_json();
}

}  // namespace outboxd::meilisearch
