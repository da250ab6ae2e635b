#include "sinks/broker/settings.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "net/url.hpp"
#include "sinks/link_fields.hpp"

namespace outboxd::broker {
namespace {

/// A comma that no scheme follows is part of a password.
std::vector<std::string> urls_in(const std::string& list) {
  std::vector<std::string> urls;
  for (const std::string_view part : split(list, ',')) {
    if (urls.empty() || part.find("://") != std::string_view::npos) {
      urls.emplace_back(trim(part));
    } else {
      urls.back().append(",").append(part);
    }
  }
  return urls;
}

void check_urls(const std::string& list, const std::vector<Scheme>& schemes) {
  const auto urls = urls_in(list);
  if (urls.size() > servers_max) throw std::invalid_argument(fmt::format("must name at most {} servers", servers_max));
  for (const std::string& url : urls) {
    const auto server = Server::parse(url, schemes);
    if (!server) {
      throw std::invalid_argument(
          fmt::format("must be a URL such as {}://host:{} or {}://host, with no path, or several with commas between",
                      schemes.front().name, schemes.front().port, schemes.back().name));
    }
    // Only the first is masked.
    if (&url != urls.data() && url.find('@') != std::string::npos) {
      throw std::invalid_argument("may hold a login only in its first URL, which serves them all");
    }
    if (server->is_secure != Server::parse(urls.front(), schemes).value().is_secure) {
      throw std::invalid_argument("must use one scheme for all its servers");
    }
  }
}

std::optional<std::string> decoded(const std::string& part) {
  return part.empty() ? std::nullopt : std::optional(percent_decode(part).value_or(part));
}

Url first_url(JsonView fields) { return Url::parse(urls_in(fields["url"].string()).front()).value(); }

}  // namespace

std::optional<Server> Server::parse(const std::string& url, const std::vector<Scheme>& schemes) {
  const auto parts = Url::parse(url);
  if (!parts) return std::nullopt;
  const auto scheme = std::ranges::find(schemes, parts->scheme, &Scheme::name);
  const auto path = url.find_first_of("/?#", parts->scheme.size() + 3);
  if (scheme == schemes.end() || (path != std::string::npos && url.substr(path) != "/")) return std::nullopt;
  const std::string& named = parts->host;
  const std::string host = named.starts_with('[') ? named.substr(1, named.size() - 2) : named;
  const int port = parts->port.value_or(scheme->port);
  if (port == 0 || host.find(',') != std::string::npos) return std::nullopt;
  return Server{.host = host, .port = port, .is_secure = scheme->is_secure, .tls_name = host};
}

std::string Server::text() const { return with_port(host, port); }

std::string with_port(const std::string& host, int port) {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port) : fmt::format("[{}]:{}", host, port);
}

Access Access::read(JsonView settings, const std::vector<Scheme>& schemes) {
  Fields fields(settings);
  Access access{.username = fields.string("username"),
                .password = fields.string("password"),
                .ca_file = fields.string("ca_file"),
                .identity = client_identity_of(settings)};
  for (const std::string& url : urls_in(settings["url"].string())) {
    access.servers.push_back(Server::parse(url, schemes).value());
  }
  const Url first = first_url(settings);
  if (!access.username) access.username = decoded(first.user);
  if (!access.password) access.password = decoded(first.password);
  return access;
}

Field servers_field(Field field, std::vector<Scheme> schemes) {
  field.required = true;
  field.secret = Secret::credentials;
  field.role = FieldRole::address;
  field.check = [schemes = std::move(schemes)](JsonView value) { check_urls(value.string(), schemes); };
  return field;
}

void check_access(JsonView fields, const Fields& given, const std::vector<Scheme>& schemes) {
  check_client_identity(fields, given);
  const auto has = [&](std::string_view name) { return !fields[name].is(JsonType::null); };
  if (has("username") && !first_url(fields).user.empty()) throw given.invalid("username", "is in the url already");
  const Access access = Access::read(fields, schemes);
  if (access.password && !access.username) throw given.invalid("username", "is required with a password");
  if (has_control_character(access.username.value_or("") + access.password.value_or(""))) {
    throw given.invalid("url", "must not hold control characters in its login");
  }
}

}  // namespace outboxd::broker
