#pragma once

#include <optional>
#include <string>

#include "base/fields.hpp"
#include "base/json_writer.hpp"

namespace outboxd::meilisearch {

struct Settings {
  std::string url;
  std::optional<std::string> api_key;
  std::string index_prefix;
  /// Meilisearch's own settings, for each index that we make.
  JsonText index_settings;
  std::optional<std::string> ca_file;

  /// Throws a `Problem` that names the field at fault.
  static Settings read(Fields& fields);
  void write(JsonWriter& out) const;

  std::string uid_of(const std::string& collection) const { return index_prefix + collection; }
  std::string path_of(const std::string& collection) const { return "/indexes/" + uid_of(collection); }
};

}  // namespace outboxd::meilisearch
