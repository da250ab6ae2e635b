#include "files/stored_fields.hpp"

#include "json/content.hpp"

namespace outboxd {
namespace {

/// Each member of an object repeats its path.
constexpr std::size_t prefix_bytes_max = 128;

}  // namespace

void StoredFields::add(JsonView record) {
  for (const JsonMember& member : record.members()) names_.insert(member.key.string());
  add_types(record, "");
}

void StoredFields::add_types(JsonView object, const std::string& prefix) {
  for (const auto& [key, value] : object.members()) {
    if (is_blank(value)) continue;
    const std::string path = prefix + key.string();
    auto& type = types_.try_emplace(path, value.type()).first->second;
    if (type != value.type()) type.reset();
    if (value.is(JsonType::object) && path.size() < prefix_bytes_max) add_types(value, path + '.');
  }
}

std::optional<JsonType> StoredFields::type_at(std::string_view path) const {
  const auto found = types_.find(path);
  return found == types_.end() ? std::nullopt : found->second;
}

bool StoredFields::is_nested(const std::string& path) const {
  const auto dot = path.find('.');
  return dot != std::string::npos && !names_.contains(path) && type_at(path.substr(0, dot)) == JsonType::object;
}

}  // namespace outboxd
