#include "sinks/link_fields.hpp"

#include <stdexcept>

#include "model/destination.hpp"
#include "net/access_token.hpp"
#include "net/url.hpp"
#include "sinks/shared_fields.hpp"

namespace outboxd {
namespace {

std::string string_or_empty(JsonView value) { return value.is(JsonType::string) ? value.string() : ""; }

void check_not_empty(JsonView value) {
  if (value.string().empty()) throw std::invalid_argument("must not be empty");
}

void check_token_url(JsonView value) {
  if (!Url::parse(value.string()).value_or(Url()).user.empty()) {
    throw std::invalid_argument("must hold no login: that is client_id and client_secret");
  }
}

void check_params(JsonView object) {
  for (const auto& [key, value] : object.members()) {
    const std::string name = key.string();
    if (name.empty()) throw std::invalid_argument("must have no empty name");
    if (name == "grant_type") throw MemberFault(name, "is always client_credentials");
    if (name == "client_id" || name == "client_secret" || name == "scope") {
      throw MemberFault(name, "belongs in oauth2." + name);
    }
    if (!value.is(JsonType::string) && !value.is(JsonType::null)) throw MemberFault(name, "must be a string");
  }
}

Field pem_path_field(std::string_view name, std::string_view label, std::string_view help) {
  // A pasted key would be shown again by GET, since a path is no secret.
  const auto check = [](JsonView value) {
    const std::string path = value.string();
    if (path.empty() || path.find("-----BEGIN") != std::string::npos) {
      throw std::invalid_argument("must be the path of a PEM file on the box");
    }
  };
  return {.name = name, .label = label, .help = help, .role = FieldRole::credential, .check = check};
}

}  // namespace

Field proxy_field() {
  return url_field({.name = "proxy",
                    .label = "Proxy",
                    .help = "An HTTP or SOCKS5 proxy. The environment's is never used.",
                    .example = "http://proxy:3128",
                    .role = FieldRole::credential},
                   {"http", "https", "socks5", "socks5h"});
}

Field oauth2_field() {
  return {
      .name = "oauth2",
      .type = FieldType::group,
      .label = "OAuth2",
      .help = "Logs in with a token, which is fetched and renewed with these client credentials.",
      .role = FieldRole::credential,
      .fields = {
          url_field({.name = "token_url",
                     .label = "Token URL",
                     .help = "Where tokens come from.",
                     .example = "https://login.example.com/oauth2/token",
                     .required = true,
                     .check = check_token_url},
                    {"http", "https"}),
          {.name = "client_id",
           .type = FieldType::line,
           .label = "Client ID",
           .help = "The name by which the token server knows this box.",
           .required = true,
           .check = check_not_empty},
          {.name = "client_secret",
           .type = FieldType::line,
           .label = "Client secret",
           .help = "It is never shown again.",
           .required = true,
           .secret = Secret::whole,
           .check = check_not_empty},
          {.name = "scope", .type = FieldType::line, .label = "Scope", .help = "What to ask for, with spaces between."},
          {.name = "params",
           .type = FieldType::pairs,
           .label = "Parameters",
           .help = "Further form fields for the token server.",
           .example = "audience: https://api.example.com",
           .secret = Secret::values,
           .is_secret_key = is_secret_param,
           .check = check_params}}};
}

Field client_certificate_field() {
  return pem_path_field("client_certificate", "Client certificate",
                        "A PEM file on the box, for a server that asks for one. A renewed one is picked up by itself.");
}

Field client_key_field() {
  return pem_path_field("client_key", "Client key", "The certificate's key, as a PEM file with no password.");
}

void check_client_identity(JsonView settings, const Fields& given) {
  const bool has_certificate = settings["client_certificate"].is(JsonType::string);
  if (has_certificate == settings["client_key"].is(JsonType::string)) return;
  throw has_certificate ? given.invalid("client_key", "is required with a client_certificate; it may be the same file")
                        : given.invalid("client_certificate", "is required with a client_key");
}

std::optional<ClientIdentity> client_identity_of(JsonView settings) {
  if (!settings["client_certificate"].is(JsonType::string)) return std::nullopt;
  return ClientIdentity{settings["client_certificate"].string(), settings["client_key"].string()};
}

Link link_of(const SinkContext& context) {
  return link_of(context.destination.fields.view(), context.destination.timeout);
}

Link link_of(JsonView settings, Duration timeout) {
  return {.url = settings["url"].string(),
          .timeout = timeout,
          .ca_file = string_or_empty(settings["ca_file"]),
          .proxy = string_or_empty(settings["proxy"]),
          .identity = client_identity_of(settings)};
}

std::shared_ptr<AccessToken> access_token_of(const SinkContext& context, Network& network) {
  const JsonView oauth2 = context.destination.fields.view()["oauth2"];
  if (!oauth2.is(JsonType::object)) return nullptr;
  OAuth2Client client{.token_url = oauth2["token_url"].string(),
                      .id = oauth2["client_id"].string(),
                      .secret = oauth2["client_secret"].string(),
                      .scope = string_or_empty(oauth2["scope"])};
  if (const JsonView params = oauth2["params"]; params.is(JsonType::object)) {
    for (const auto& [name, value] : params.members()) {
      if (value.is(JsonType::string)) client.params.emplace_back(name.string(), value.string());
    }
  }
  return std::make_shared<AccessToken>(network, std::move(client), link_of(context), context.clock);
}

}  // namespace outboxd
