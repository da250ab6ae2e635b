#include "sinks/webhook/settings.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/text.hpp"
#include "domain/limits.hpp"
#include "net/url.hpp"
#include "sinks/webhook/body_template.hpp"
#include "sinks/webhook/signature.hpp"

namespace outboxd {
namespace {

bool is_header_name(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](char byte) {
    return std::isalnum(static_cast<unsigned char>(byte)) != 0 ||
           std::string_view("!#$%&'*+-.^_`|~").find(byte) != std::string_view::npos;
  });
}

std::vector<std::pair<std::string, std::string>> read_headers(Fields& fields) {
  constexpr std::array<std::string_view, 7> ours{"webhook-id",     "webhook-timestamp", "webhook-signature",
                                                 "content-length", "transfer-encoding", "connection",
                                                 "expect"};
  std::vector<std::pair<std::string, std::string>> headers;
  for (const auto& [key, value] : fields.object("headers").value_or(JsonView::trusted("{}")).members()) {
    const std::string name = key.string();
    if (!is_header_name(name)) throw fields.invalid("headers", "has a name with characters that HTTP does not allow");
    const std::string path = "headers." + name;
    if (std::ranges::find(ours, to_lower(name)) != ours.end()) throw fields.invalid(path, "is set by outboxd itself");
    if (!value.is(JsonType::string)) throw fields.invalid(path, "must be a string");
    // libcurl would send a line break as it is, and so start a new header.
    if (has_control_character(value.string())) {
      throw fields.invalid(path, "must not hold line breaks or control characters");
    }
    headers.emplace_back(name, value.string());
  }
  return headers;
}

}  // namespace

WebhookSettings WebhookSettings::read(Fields& fields) {
  WebhookSettings settings;
  read_url(fields, "url", {"http", "https"});
  settings.url = fields.required_string("url");
  settings.secret = fields.required_string("secret");
  if (!Signer::from_secret(settings.secret)) {
    throw fields.invalid("secret", "must be whsec_ and the base64 of 16 to 128 bytes");
  }
  settings.method = fields.choice("method", {"POST", "PUT", "PATCH", "DELETE"}).value_or("POST");
  settings.headers = read_headers(fields);
  if (const auto body = fields.any("body")) {
    if (!body->is(JsonType::object) && !body->is(JsonType::array) && !body->string().starts_with("{{")) {
      throw fields.invalid("body",
                           R"(must be JSON such as {"text":"Order {{record_id}}"}, not a string that holds JSON)");
    }
    if (const auto fault = body_template_fault(*body)) throw fields.invalid("body", *fault);
    settings.body = JsonText(*body);
  }
  settings.batch_size = fields.integer("batch_size", 1, limits::batch_size_max).value_or(1);
  settings.ca_file = fields.string("ca_file");
  settings.proxy = read_url(fields, "proxy", {"http", "https", "socks5", "socks5h"});
  return settings;
}

void WebhookSettings::write(JsonWriter& out) const {
  out.field("url", url).field("secret", secret).field("method", method).key("headers").begin_object();
  for (const auto& [name, value] : headers) out.field(name, value);
  out.end_object().field("body", body).field("batch_size", batch_size).field("ca_file", ca_file).field("proxy", proxy);
}

}  // namespace outboxd
