#include "sinks/broker/dialer.hpp"

#include <fmt/core.h>
#include <netdb.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace outboxd::broker {
namespace {

constexpr std::size_t servers_known_max = 32;

/// The host's addresses that the policy allows, in digits. Never empty.
std::vector<std::string> allowed_addresses(const std::string& host, const EgressPolicy& policy) {
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), nullptr, &wanted, &found); error != 0) {
    throw Unreachable(fmt::format("its name cannot be looked up: {}", gai_strerror(error)));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owned(found, freeaddrinfo);
  std::vector<std::string> addresses;
  std::string refusal = "it has no IP address";
  for (const addrinfo* each = found; each != nullptr; each = each->ai_next) {
    const auto ip = IpAddress::of_socket(*each->ai_addr);
    std::array<char, NI_MAXHOST> digits{};
    if (!ip || getnameinfo(each->ai_addr, each->ai_addrlen, digits.data(), digits.size(), nullptr, 0, NI_NUMERICHOST)) {
      continue;
    }
    if (auto why = policy.refusal(*ip)) {
      refusal = std::move(*why);
    } else {
      addresses.emplace_back(digits.data());
    }
  }
  if (addresses.empty()) throw Unreachable(refusal);
  return addresses;
}

}  // namespace

std::unique_ptr<Session> Dialer::connect(Protocol& protocol, Watchdog& watchdog) {
  std::unique_ptr<Session> session;
  dial([&](const Server& server, const std::string& address) { session = protocol.connect(server, address, watchdog); },
       watchdog);
  return session;
}

void Dialer::dial(const Attempt& attempt, Watchdog& watchdog) {
  std::string troubles;
  for (std::size_t tried = 0; tried < servers_.size() && (tried == 0 || !watchdog.gives_up()); ++tried) {
    const Server& server = servers_[turn_++ % servers_.size()];
    try {
      connect_to(server, attempt, watchdog);
      tls_name_ = server.tls_name;
      return;
    } catch (const Unreachable& trouble) {
      troubles += fmt::format("{}{}: {}", tried == 0 ? "" : "; ", server.text(), trouble.what());
    }
  }
  throw Unreachable("Cannot connect to " + troubles);
}

void Dialer::connect_to(const Server& server, const Attempt& attempt, Watchdog& watchdog) {
  const auto addresses = allowed_addresses(server.host, policy_);
  std::size_t& failures = failures_[server.text()];
  std::vector<std::string> troubles;
  for (std::size_t tried = 0; tried < addresses.size() && (tried == 0 || !watchdog.gives_up()); ++tried) {
    try {
      return attempt(server, addresses[failures % addresses.size()]);
    } catch (const Unreachable& trouble) {
      ++failures;
      // One address may have nobody listening while another refuses our login.
      if (std::ranges::find(troubles, trouble.what()) == troubles.end()) troubles.emplace_back(trouble.what());
    }
  }
  throw Unreachable(join({troubles.begin(), troubles.end()}, ", and at another address "));
}

void Dialer::learn(const std::vector<std::string>& urls) {
  for (const std::string& url : urls) {
    const Server& first = servers_.front();
    const std::string scheme = url.substr(0, url.find(':'));
    auto peer = Server::parse(url, {{scheme, first.port, first.is_secure}});
    if (!peer || std::ranges::find(servers_, peer->text(), &Server::text) != servers_.end()) continue;
    // A cluster tells of its members by address, while their certificates have the name by which we came.
    if (IpAddress::parse(peer->host)) peer->tls_name = IpAddress::parse(tls_name_) ? peer->host : tls_name_;
    servers_.push_back(*peer);
    if (servers_.size() > servers_known_max) {
      failures_.erase(servers_[named_].text());
      servers_.erase(servers_.begin() + static_cast<std::ptrdiff_t>(named_));
    }
  }
}

}  // namespace outboxd::broker
