#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/field.hpp"
#include "net/client_identity.hpp"

namespace outboxd::broker {

inline constexpr std::size_t servers_max = 16;

struct Scheme {
  std::string_view name;
  int port;
  bool is_secure;
};

struct Server {
  /// An IPv6 address has no brackets here.
  std::string host;
  int port = 0;
  bool is_secure = false;
  /// The name that its certificate must have.
  std::string tls_name;

  /// Empty unless `url` is one of the schemes, a host, and at most a login and a port.
  static std::optional<Server> parse(const std::string& url, const std::vector<Scheme>& schemes);
  /// `host:port`
  std::string text() const;
};

/// `host:port`, with brackets around an IPv6 address.
std::string with_port(const std::string& host, int port);

/// Where a broker is, and how to be let in.
struct Access {
  std::vector<Server> servers;
  std::optional<std::string> username;
  std::optional<std::string> password;
  std::optional<std::string> ca_file;
  std::optional<ClientIdentity> identity;

  /// `settings` has passed the declarations' checks.
  static Access read(JsonView settings, const std::vector<Scheme>& schemes);
};

/// `field` as the `url` of a broker: one URL, or several with commas between.
Field servers_field(Field field, std::vector<Scheme> schemes);

/// The rules that span the fields of an `Access`. Throws `given.invalid(…)`.
void check_access(JsonView fields, const Fields& given, const std::vector<Scheme>& schemes);

}  // namespace outboxd::broker
