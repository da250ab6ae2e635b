#pragma once

#include <optional>
#include <string>

#include "model/field.hpp"

namespace outboxd::meilisearch {

struct Settings {
  std::string url;
  std::optional<std::string> api_key;
  std::string index_prefix;
  /// Meilisearch's own settings, for each index that we write to.
  JsonText index_settings;

  static FieldList declare();
  /// `settings` has passed the declarations' checks.
  static Settings read(JsonView settings);

  std::string uid_of(const std::string& collection) const { return index_prefix + collection; }
  std::string path_of(const std::string& collection) const { return "/indexes/" + uid_of(collection); }
};

}  // namespace outboxd::meilisearch
