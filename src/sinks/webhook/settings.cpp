#include "sinks/webhook/settings.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <stdexcept>

#include "base/text.hpp"
#include "domain/limits.hpp"
#include "sinks/shared_fields.hpp"
#include "sinks/webhook/signature.hpp"

namespace outboxd {
namespace {

bool is_header_name(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](char byte) {
    return std::isalnum(static_cast<unsigned char>(byte)) != 0 ||
           std::string_view("!#$%&'*+-.^_`|~").find(byte) != std::string_view::npos;
  });
}

void check_headers(JsonView headers) {
  constexpr std::array<std::string_view, 7> ours{"webhook-id",     "webhook-timestamp", "webhook-signature",
                                                 "content-length", "transfer-encoding", "connection",
                                                 "expect"};
  for (const auto& [key, value] : headers.members()) {
    const std::string name = key.string();
    if (!is_header_name(name)) throw std::invalid_argument("has a name with characters that HTTP does not allow");
    if (std::ranges::find(ours, to_lower(name)) != ours.end()) throw MemberFault(name, "is set by outboxd itself");
    if (!value.is(JsonType::string)) throw MemberFault(name, "must be a string");
    // libcurl would send a line break as it is, and so start a new header.
    if (has_control_character(value.string())) {
      throw MemberFault(name, "must not hold line breaks or control characters");
    }
  }
}

void check_secret(JsonView secret) {
  if (!Signer::from_secret(secret.string())) {
    throw std::invalid_argument("must be whsec_ and the base64 of 16 to 128 bytes");
  }
}

void check_body(JsonView body) {
  if (!body.is(JsonType::object) && !body.is(JsonType::array) && !body.string().starts_with("{{")) {
    throw std::invalid_argument(R"(must be JSON such as {"text":"Order {{record_id}}"}, not a string that holds JSON)");
  }
  const JsonTemplate compiled(body);
}

}  // namespace

FieldList WebhookSettings::declare() {
  return {
      url_field({.name = "url",
                 .label = "URL",
                 .help = "Where each request goes. A login in it becomes Basic authentication.",
                 .example = "https://example.com/hooks/orders",
                 .required = true,
                 .role = FieldRole::address},
                {"http", "https"}),
      {.name = "secret",
       .label = "Signing secret",
       .help = "A new webhook gets one if this is empty.",
       .example = "whsec_…",
       .secret = Secret::whole,
       .check = check_secret},
      {.name = "method",
       .label = "Method",
       .help = "The HTTP method of each request.",
       .fallback = R"("POST")",
       .choices = {"POST", "PUT", "PATCH", "DELETE"}},
      {.name = "headers",
       .type = FieldType::pairs,
       .label = "Headers",
       .help = "Added to each request.",
       .example = "Name: value",
       .fallback = "{}",
       .secret = Secret::values,
       .role = FieldRole::credential,
       .check = check_headers},
      {.name = "body",
       .type = FieldType::json,
       .label = "Body template",
       .help = "JSON to send in place of the event.",
       .example = R"({"text": "Order {{record_id}}"})",
       .check = check_body},
      {.name = "batch_size",
       .type = FieldType::integer,
       .label = "Batch size",
       .help = "Most events in one request.",
       .fallback = "1",
       .least = 1,
       .most = limits::batch_size_max},
      ca_file_field(),
      url_field({.name = "proxy",
                 .label = "Proxy",
                 .help = "An HTTP or SOCKS5 proxy. The environment's is never used.",
                 .example = "http://proxy:3128",
                 .role = FieldRole::credential},
                {"http", "https", "socks5", "socks5h"}),
  };
}

WebhookSettings WebhookSettings::read(JsonView settings) {
  Fields fields(settings);
  WebhookSettings result{.url = fields.required_string("url"),
                         .secret = fields.required_string("secret"),
                         .method = fields.required_string("method"),
                         .batch_size = settings["batch_size"].integer().value(),
                         .ca_file = fields.string("ca_file"),
                         .proxy = fields.string("proxy")};
  for (const auto& [name, value] : settings["headers"].members()) {
    result.headers.emplace_back(name.string(), value.string());
  }
  if (const auto body = fields.any("body")) result.body.emplace(*body);
  return result;
}

}  // namespace outboxd
