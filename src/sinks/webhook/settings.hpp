#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/fields.hpp"
#include "base/json_writer.hpp"

namespace outboxd {

struct WebhookSettings {
  std::string url;
  std::string secret;
  std::string method;
  std::vector<std::pair<std::string, std::string>> headers;
  std::optional<JsonText> body;
  std::int64_t batch_size = 1;
  std::optional<std::string> ca_file;
  std::optional<std::string> proxy;

  /// Throws a `Problem` that names the field at fault.
  static WebhookSettings read(Fields& fields);
  void write(JsonWriter& out) const;
};

}  // namespace outboxd
