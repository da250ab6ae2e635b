#include "sinks/webhook/settings.hpp"

#include <stdexcept>

#include "model/limits.hpp"
#include "net/url.hpp"
#include "sinks/link_fields.hpp"
#include "sinks/shared_fields.hpp"
#include "sinks/webhook/signature.hpp"

namespace outboxd {
namespace {

void check_secret(JsonView secret) {
  if (!Signer::from_secret(secret.string())) {
    throw std::invalid_argument("must be whsec_ and the base64 of 16 to 128 bytes");
  }
}

std::optional<std::string> header_of(JsonView settings, std::string_view name) {
  return WebhookTarget::header_in(settings["headers"], name);
}

Duration batch_wait_of(JsonView settings) { return Fields(settings).duration("batch_wait", 0ms).value_or(0ms); }

WebhookBody body_of(JsonView settings) {
  return {settings["body_format"].string(), settings["body"], header_of(settings, "content-type").value_or("")};
}

}  // namespace

FieldList WebhookSettings::declare() {
  return {
      url_field({.name = "url",
                 .label = "URL",
                 .help = "Where each request goes. Its path and query may hold {{record_id}} and the like. A login in "
                         "it becomes Basic authentication.",
                 .example = "https://example.com/hooks/orders",
                 .required = true,
                 .role = FieldRole::address,
                 .check = WebhookTarget::check_url},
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
       .help = "Added to each request. A value may hold {{type}} and the like.",
       .example = "Name: value",
       .fallback = "{}",
       .secret = Secret::values,
       .role = FieldRole::credential,
       .check = WebhookTarget::check_headers},
      {.name = "body",
       .type = FieldType::json,
       .label = "Body template",
       .help = "What to send in place of the event: JSON, a form's fields as an object, or a string of text.",
       .example = R"({"text": "Order {{record_id}}"})"},
      {.name = "body_format",
       .label = "Body format",
       .help = "How the body is written.",
       .fallback = R"("json")",
       .choices = {"json", "form", "text"}},
      SuccessRule::declare(),
      {.name = "batch_size",
       .type = FieldType::integer,
       .label = "Batch size",
       .help = "Most events in one request.",
       .fallback = "1",
       .least = 1,
       .most = limits::batch_size_max},
      {.name = "batch_wait",
       .type = FieldType::duration,
       .label = "Batch wait",
       .help = "How long an event may wait for its batch to fill.",
       .example = "5s",
       .fallback = R"("0s")",
       .most = Duration(1h).count()},
      {.name = "compression",
       .label = "Compression",
       .help = "The signature is over the uncompressed body.",
       .fallback = R"("none")",
       .choices = {"none", "gzip"}},
      oauth2_field(),
      ca_file_field(),
      client_certificate_field(),
      client_key_field(),
      proxy_field(),
  };
}

void WebhookSettings::check(JsonView settings, const Fields& given) {
  // Not declared as required, since the API makes one before it comes to this.
  if (settings["secret"].is(JsonType::null)) throw given.invalid("secret", "is required");
  try {
    body_of(settings);
  } catch (const std::invalid_argument& fault) {
    throw given.invalid("body", fault.what());
  }
  if (settings["body_format"].string() != "json" && settings["batch_size"].integer() != 1) {
    throw given.invalid("batch_size", "must be 1 unless body_format is json");
  }
  if (batch_wait_of(settings) > 0ms && settings["batch_size"].integer() == 1) {
    throw given.invalid("batch_wait", "needs a batch_size above 1");
  }
  if (settings["compression"].string() != "none" && header_of(settings, "content-encoding")) {
    throw given.invalid("headers", "must not set content-encoding beside compression");
  }
  check_logins(settings, settings["url"].string(), given);
}

void WebhookSettings::check_logins(JsonView settings, const std::string& url, const Fields& given) {
  const bool has_login = header_of(settings, "authorization") || !Url::parse(url).value_or(Url()).user.empty();
  if (has_login && !settings["oauth2"].is(JsonType::null)) {
    throw given.invalid("oauth2",
                        "sets the authorization header, so take that out of headers, and any login out of url");
  }
  check_client_identity(settings, given);
}

std::vector<std::string> WebhookSettings::own_headers_of(JsonView settings, std::string_view content_type) {
  std::vector<std::string> lines;
  const auto unless_given = [&](const std::string& name, std::string_view value) {
    if (!header_of(settings, name)) lines.push_back((name + ':').append(value.empty() ? "" : " ").append(value));
  };
  unless_given("content-type", content_type);
  unless_given("user-agent", "outboxd");
  return lines;
}

WebhookSettings WebhookSettings::read(JsonView settings) {
  WebhookSettings result{.target = {settings["url"].string(), settings["headers"]},
                         .secret = settings["secret"].string(),
                         .method = settings["method"].string(),
                         .body = body_of(settings),
                         .compresses = settings["compression"].string() == "gzip",
                         .batch_size = static_cast<std::size_t>(settings["batch_size"].integer().value_or(1)),
                         .batch_wait = batch_wait_of(settings),
                         .success = std::make_shared<const SuccessRule>(settings["success"], settings["url"].string())};
  result.own_headers = own_headers_of(settings, result.body.content_type());
  if (result.compresses) result.own_headers.emplace_back(gzip_header);
  return result;
}

}  // namespace outboxd
