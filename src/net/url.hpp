#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "json/fields.hpp"

namespace outboxd {

struct Url {
  std::string scheme;
  std::string host;
  /// Only if it is written.
  std::optional<int> port;
  /// Both are still percent-encoded.
  std::string user;
  std::string password;
  /// What follows a `;` in the login of an SMTP URL.
  std::string login_options;

  /// Reads it as libcurl will.
  static std::optional<Url> parse(const std::string& text);
};

/// A field that holds a URL with one of the schemes. Throws a `Problem` that names the field, never the URL.
std::optional<std::string> read_url(Fields& fields, std::string_view name,
                                    std::initializer_list<std::string_view> schemes);

/// `localhost` or a loopback address. No name is looked up.
bool is_loopback_host(std::string_view host);

}  // namespace outboxd
