#include "net/token_request.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/crypto.hpp"
#include "base/text.hpp"

namespace outboxd {
namespace {

constexpr std::int64_t lifetime_seconds_max = std::chrono::seconds(std::chrono::days(365)).count();

std::string basic_login(const OAuth2Client& client) {
  return base64_encode(percent_encode(client.id) + ':' + percent_encode(client.secret));
}

/// Some servers write the number as a string, or with a fraction.
std::optional<Duration> lifetime_of(JsonView expires_in) {
  const std::string text = expires_in.string();
  const auto seconds = parse_integer(text.substr(0, text.find('.')));
  if (!seconds) return std::nullopt;
  return std::chrono::seconds(std::clamp<std::int64_t>(*seconds, 0, lifetime_seconds_max));
}

/// Only what RFC 6749 calls the error is quoted: the rest of a reply may hold tokens.
Outcome fault_of(const HttpReply& reply, JsonView body) {
  const Outcome plain = outcome_of(reply);
  std::string cause = plain.error;
  if (plain.verdict == Verdict::delivered) cause = fmt::format("HTTP {} with no usable access_token", reply.status);
  for (const char* name : {"error", "error_description"}) {
    if (body[name].is(JsonType::string)) cause += ": " + printable(body[name].string());
  }
  return {.verdict = plain.verdict == Verdict::throttled ? Verdict::throttled : Verdict::unreachable,
          .error = "No token from oauth2.token_url: " + cause,
          .retry_after = plain.retry_after,
          .whole_batch = true};
}

}  // namespace

bool is_secret_param(std::string_view name) {
  constexpr std::array signs{"secret", "password", "assertion", "token", "key"};
  const std::string lower = to_lower(name);
  return std::ranges::any_of(signs, [&](const char* sign) { return lower.find(sign) != std::string::npos; });
}

HttpRequest token_request(const OAuth2Client& client, ClientLogin login, Link link) {
  link.url = client.token_url;
  HttpRequest request{
      .link = std::move(link),
      .headers = {"content-type: application/x-www-form-urlencoded", "accept: application/json", "user-agent: outboxd"},
      .body = "grant_type=client_credentials"};
  if (!client.scope.empty()) request.body += "&scope=" + percent_encode(client.scope);
  for (const auto& [name, value] : client.params) {
    request.body += fmt::format("&{}={}", percent_encode(name), percent_encode(value));
  }
  if (login == ClientLogin::in_header) {
    request.headers.push_back("authorization: Basic " + basic_login(client));
  } else {
    request.body +=
        fmt::format("&client_id={}&client_secret={}", percent_encode(client.id), percent_encode(client.secret));
  }
  return request;
}

std::vector<std::string> secrets_sent(const OAuth2Client& client) {
  std::vector<std::string> secrets{basic_login(client), percent_encode(client.secret)};
  for (const auto& [name, value] : client.params) {
    if (is_secret_param(name) && !value.empty()) secrets.push_back(percent_encode(value));
  }
  return secrets;
}

TokenReply read_token_reply(const HttpReply& reply) {
  const JsonText body = reply.json();
  const JsonView given = body.view()["access_token"];
  std::string token = reply.status / 100 == 2 && given.is(JsonType::string) ? given.string() : "";
  if (token.empty() || has_control_character(token)) return {.fault = fault_of(reply, body.view())};
  return {.token = std::move(token), .lifetime = lifetime_of(body.view()["expires_in"])};
}

}  // namespace outboxd
