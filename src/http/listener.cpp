#include "http/listener.hpp"

#include <fmt/core.h>
#include <netdb.h>
#include <sys/socket.h>

#include <memory>

#include "base/text.hpp"

namespace outboxd {

std::optional<Endpoint> Endpoint::parse(std::string_view text) {
  const auto colon = text.rfind(':');
  if (colon == std::string_view::npos || colon == 0) return std::nullopt;
  std::string_view host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  const auto port = parse_integer(text.substr(colon + 1)).value_or(-1);
  if (port < 0 || port > 65535) return std::nullopt;
  return Endpoint{std::string(host), static_cast<int>(port)};
}

std::string Endpoint::text() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port) : fmt::format("[{}]:{}", host, port);
}

Descriptor listen_on(Endpoint& endpoint) {
  const auto refusal = [&](const std::string& cause) {
    return Problem(code::internal_error, fmt::format("Cannot listen on {}: {}", endpoint.text(), cause),
                   "Stop what is using that port, or choose another address.");
  };
  const addrinfo wanted{.ai_flags = AI_NUMERICSERV,
                        .ai_family = endpoint.host == "localhost" ? AF_INET : AF_UNSPEC,
                        .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(endpoint.host.c_str(), std::to_string(endpoint.port).c_str(), &wanted, &found)) {
    throw refusal(gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> address(found, freeaddrinfo);

  Descriptor listener(socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  // Not SO_REUSEPORT, which would let a second server share the port unnoticed.
  const int on = 1;
  setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  if (bind(listener.get(), address->ai_addr, address->ai_addrlen) != 0 || listen(listener.get(), SOMAXCONN) != 0) {
    throw refusal(error_text(errno));
  }
  getsockname(listener.get(), address->ai_addr, &address->ai_addrlen);
  // The port lies at the same place in both families' addresses.
  endpoint.port = ntohs(reinterpret_cast<const sockaddr_in*>(address->ai_addr)->sin_port);
  return listener;
}

}  // namespace outboxd
