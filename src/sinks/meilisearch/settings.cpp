#include "sinks/meilisearch/settings.hpp"

#include <stdexcept>

#include "model/record.hpp"
#include "sinks/link_fields.hpp"
#include "sinks/shared_fields.hpp"

namespace outboxd::meilisearch {
namespace {

void check_url(JsonView url) {
  if (url.string().find_first_of("?#") != std::string::npos) {
    throw std::invalid_argument("must be the server's address, with no query or fragment");
  }
}

void check_prefix(JsonView value) {
  const std::string prefix = value.string();
  if (!prefix.empty() && !is_name(prefix)) throw std::invalid_argument("must be at most 64 of A-Z, a-z, 0-9, _ and -");
}

}  // namespace

FieldList Settings::declare() {
  return {
      url_field({.name = "url",
                 .label = "URL",
                 .help = "The server's address.",
                 .example = "http://127.0.0.1:7700",
                 .required = true,
                 .role = FieldRole::address,
                 .check = check_url},
                {"http", "https"}),
      {.name = "api_key",
       .type = FieldType::line,
       .label = "API key",
       .help = "For a server that has a master key.",
       .prominent = true,
       .secret = Secret::whole,
       .role = FieldRole::credential},
      {.name = "index_prefix",
       .label = "Index prefix",
       .help = "Put before each collection's name.",
       .fallback = R"("")",
       .role = FieldRole::address,
       .check = check_prefix},
      {.name = "settings",
       .type = FieldType::object,
       .label = "Index settings",
       .help = "Applied to each index that outboxd writes to.",
       .fallback = "{}"},
      ca_file_field(),
      client_certificate_field(),
      client_key_field(),
      proxy_field(),
  };
}

Settings Settings::read(JsonView settings) {
  Fields fields(settings);
  return {.url = fields.required_string("url"),
          .api_key = fields.string("api_key"),
          .index_prefix = fields.required_string("index_prefix"),
          .index_settings = JsonText(settings["settings"])};
}

}  // namespace outboxd::meilisearch
