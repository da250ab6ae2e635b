#include "sinks/meilisearch/settings.hpp"

#include "base/text.hpp"
#include "domain/record.hpp"
#include "net/url.hpp"

namespace outboxd::meilisearch {

Settings Settings::read(Fields& fields) {
  Settings settings;
  read_url(fields, "url", {"http", "https"});
  settings.url = fields.required_string("url");
  if (settings.url.find_first_of("?#") != std::string::npos) {
    throw fields.invalid("url", "must be the server's address, with no query or fragment");
  }
  settings.api_key = fields.line("api_key");
  settings.index_prefix = fields.string("index_prefix").value_or("");
  if (!settings.index_prefix.empty() && !is_name(settings.index_prefix)) {
    throw fields.invalid("index_prefix", "must be at most 64 of A-Z, a-z, 0-9, _ and -");
  }
  settings.index_settings = JsonText(fields.object("settings").value_or(JsonView::trusted("{}")));
  settings.ca_file = fields.string("ca_file");
  return settings;
}

void Settings::write(JsonWriter& out) const {
  out.field("url", url).field("api_key", api_key).field("index_prefix", index_prefix);
  out.field("settings", index_settings).field("ca_file", ca_file);
}

}  // namespace outboxd::meilisearch
