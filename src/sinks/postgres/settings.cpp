#include "sinks/postgres/settings.hpp"

#include <fmt/core.h>
#include <postgresql/libpq-fe.h>

#include <algorithm>
#include <map>
#include <memory>

#include "base/text.hpp"
#include "model/record.hpp"
#include "net/url.hpp"
#include "sinks/link_fields.hpp"
#include "sinks/shared_fields.hpp"

namespace outboxd::postgres {
namespace {

constexpr int default_port = 5432;
constexpr std::size_t prefix_bytes_max = 32;

/// By libpq's keywords.
using UrlParts = std::map<std::string, std::string>;

/// Masking must find the very login that libpq will send, and no secret may hide in the query.
void check_spelling(std::string_view url) {
  if ((!url.starts_with("postgres://") && !url.starts_with("postgresql://")) || has_control_character(url)) {
    throw std::invalid_argument("must be a URL such as postgres://user@host:5432/database");
  }
  url.remove_prefix(url.find("://") + 3);
  if (const auto at = url.rfind('@'); at != std::string_view::npos && at != url.find_first_of("@/?#")) {
    throw std::invalid_argument("must have any @, /, ? or # in its login percent-encoded");
  }
  const auto query = url.find('?');
  if (query == std::string_view::npos) return;
  for (const std::string_view parameter : split(url.substr(query + 1), '&')) {
    if (parameter.starts_with("sslmode=") || parameter.starts_with("channel_binding=")) continue;
    throw std::invalid_argument(
        "may have no parameters but sslmode and channel_binding. The password and the certificates have fields");
  }
}

UrlParts parts_of(const std::string& url) {
  check_spelling(url);
  // Its complaint would quote the login.
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> options(PQconninfoParse(url.c_str(), nullptr),
                                                                               PQconninfoFree);
  if (!options) throw std::invalid_argument("must be a valid URL, with any % in it written as %25");
  UrlParts parts;
  for (const PQconninfoOption* option = options.get(); option->keyword != nullptr; ++option) {
    if (option->val != nullptr && *option->val != '\0') parts[option->keyword] = option->val;
  }
  return parts;
}

std::optional<std::string> find(const UrlParts& parts, const char* keyword) {
  const auto found = parts.find(keyword);
  return found == parts.end() ? std::nullopt : std::optional(found->second);
}

std::vector<broker::Server> servers_of(const UrlParts& parts) {
  const std::string host_list = find(parts, "host").value_or("");
  const std::string port_list = find(parts, "port").value_or("");
  const auto hosts = split(host_list, ',');
  const auto ports = split(port_list, ',');
  std::vector<broker::Server> servers;
  for (std::size_t at = 0; at < hosts.size(); ++at) {
    const std::string host(hosts[at]);
    if (host.empty() || host.find_first_of("/@") != std::string::npos || has_control_character(host)) {
      throw std::invalid_argument("must name a host. A Unix socket is not supported");
    }
    const auto port = at < ports.size() && !ports[at].empty() ? parse_integer(ports[at]).value_or(0) : default_port;
    if (port < 1 || port > 65535) throw std::invalid_argument("must have ports from 1 to 65535");
    servers.push_back({.host = host, .port = static_cast<int>(port), .tls_name = host});
  }
  if (servers.empty() || servers.size() > broker::servers_max) {
    throw std::invalid_argument(fmt::format("must name 1 to {} hosts", broker::servers_max));
  }
  return servers;
}

void check_choice(const UrlParts& parts, const char* keyword, const std::vector<std::string_view>& choices) {
  const auto given = find(parts, keyword);
  if (!given || std::ranges::find(choices, *given) != choices.end()) return;
  throw std::invalid_argument(fmt::format("must have one of these for its {}: {}", keyword, join(choices, ", ")));
}

void check_url(JsonView value) {
  const UrlParts parts = parts_of(value.string());
  servers_of(parts);
  if (!parts.contains("dbname"))
    throw std::invalid_argument("must name a database, as in postgres://user@host/database");
  check_choice(parts, "sslmode", {"verify-full", "verify-ca", "require", "disable"});
  check_choice(parts, "channel_binding", {"require", "prefer", "disable"});
}

void check_prefix(JsonView value) {
  const std::string prefix = value.string();
  if (prefix.empty() || (is_name(prefix) && prefix.size() <= prefix_bytes_max)) return;
  throw std::invalid_argument(fmt::format("must be at most {} of A-Z, a-z, 0-9, _ and -", prefix_bytes_max));
}

}  // namespace

FieldList Settings::declare() {
  return {
      {.name = "url",
       .label = "URL",
       .help =
           "Beyond this machine it needs TLS, unless it ends in ?sslmode=disable. Several hosts have commas between.",
       .example = "postgres://till@db.example.com:5432/shop",
       .required = true,
       .secret = Secret::credentials,
       .role = FieldRole::address,
       .check = check_url},
      username_field(),
      password_field(),
      {.name = "table_prefix",
       .label = "Table prefix",
       .help = "Put before each collection's name.",
       .fallback = R"("")",
       .role = FieldRole::address,
       .check = check_prefix},
      ca_file_field(),
      client_certificate_field(),
      client_key_field(),
  };
}

void Settings::check(JsonView fields, const Fields& given) {
  check_client_identity(fields, given);
  const UrlParts parts = parts_of(fields["url"].string());
  const auto has = [&](std::string_view name) { return !fields[name].is(JsonType::null); };
  if (has("username") && parts.contains("user")) throw given.invalid("username", "is in the url already");
  if (read(fields).access.username.value_or("").empty()) {
    throw given.invalid("username", "is required, here or in the url");
  }
  for (const char* name : {"ca_file", "client_certificate"}) {
    if (has(name) && find(parts, "sslmode") == "disable") throw given.invalid(name, "cannot go with sslmode=disable");
  }
}

Settings Settings::read(JsonView settings) {
  Fields fields(settings);
  const UrlParts parts = parts_of(settings["url"].string());
  Settings result{.access = {.servers = servers_of(parts),
                             .username = fields.string("username"),
                             .password = fields.string("password"),
                             .ca_file = fields.string("ca_file"),
                             .identity = client_identity_of(settings)},
                  .database = parts.at("dbname"),
                  .channel_binding = find(parts, "channel_binding").value_or("prefer"),
                  .table_prefix = fields.required_string("table_prefix")};
  broker::Access& access = result.access;
  if (!access.username) access.username = find(parts, "user");
  if (!access.password) access.password = find(parts, "password");
  const auto mode = find(parts, "sslmode");
  for (broker::Server& server : access.servers) {
    server.is_secure = mode ? *mode != "disable" : !is_loopback_host(server.host) || access.ca_file || access.identity;
  }
  return result;
}

}  // namespace outboxd::postgres
