#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/files.hpp"

namespace outboxd {

struct Endpoint {
  /// A name or an address; IPv6 without brackets.
  std::string host;
  int port = 0;

  /// `HOST:PORT` or `[IPV6]:PORT`.
  static std::optional<Endpoint> parse(std::string_view text);
  std::string text() const;
};

/// Binds and listens, and fills in the port if it was 0. Throws a `Problem` if the port is taken.
Descriptor listen_on(Endpoint& endpoint);

}  // namespace outboxd
