#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "domain/field.hpp"
#include "sinks/templates/json_template.hpp"

namespace outboxd {

struct WebhookSettings {
  std::string url;
  std::string secret;
  std::string method;
  std::vector<std::pair<std::string, std::string>> headers;
  std::optional<JsonTemplate> body;
  std::int64_t batch_size = 1;
  std::optional<std::string> ca_file;
  std::optional<std::string> proxy;

  static FieldList declare();
  /// `settings` has passed the declarations' checks.
  static WebhookSettings read(JsonView settings);
};

}  // namespace outboxd
