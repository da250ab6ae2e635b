#include "sinks/meilisearch/searchable.hpp"

#include <fmt/core.h>

#include "base/crypto.hpp"
#include "base/text.hpp"
#include "sinks/meilisearch/documents.hpp"

namespace outboxd::meilisearch {
namespace {

constexpr const char* every_field = "*";

bool is_ours(const std::string& field) {
  return field == primary_key || std::string_view(field).substr(0, field.find('.')) == stamp_name;
}

}  // namespace

std::optional<SearchableList> SearchableList::read(const std::vector<std::string>& attributes) {
  SearchableList list;
  if (attributes.size() == 1 && attributes.front() == every_field) return list;
  for (const std::string& attribute : attributes) list.add(attribute);
  return list.attributes() == attributes ? std::optional(list) : std::nullopt;
}

void SearchableList::add_keys_of(JsonView object) {
  for (const JsonMember& member : object.members()) add(member.key.string());
}

void SearchableList::add(const std::string& field) {
  if (is_ours(field) || known_.contains(field)) return;
  if (field == every_field || fields_.size() == fields_max) return give_up();
  known_.insert(field);
  fields_.push_back(field);
}

std::vector<std::string> SearchableList::attributes() const {
  if (is_given_up_) return {every_field};
  std::vector<std::string> names = fields_;
  names.push_back(fmt::format("{}.id", stamp_name));
  const std::string digest = sha256({JsonWriter().value(names).take()});
  names.push_back(fmt::format("{}.sum-{}", stamp_name, hex_encode(digest.substr(0, 6))));
  return names;
}

}  // namespace outboxd::meilisearch
