#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

struct sockaddr;

namespace outboxd {

/// An IPv6 address, or an IPv4 one in its mapped form, so that `::ffff:a.b.c.d` is judged as `a.b.c.d`.
struct IpAddress {
  std::array<unsigned char, 16> bytes{};

  /// Takes IPv6 with or without brackets.
  static std::optional<IpAddress> parse(std::string_view text);
  static std::optional<IpAddress> of_socket(const sockaddr& address);

  bool is_loopback() const;
  std::string text() const;
};

/// `10.0.0.0/8`, `fe80::/10`, or one address.
struct IpRange {
  IpAddress first;
  int prefix_bits = 128;

  static std::optional<IpRange> parse(std::string_view text);
  bool contains(const IpAddress& address) const;
};

/// Where deliveries may connect. Loopback and private addresses are allowed, since edge boxes deliver on their own
/// network. Link-local, unspecified and multicast ones are refused unless `allow` lists them. Where both lists hold an
/// address the narrower range wins, and `deny` wins a tie.
struct EgressPolicy {
  std::vector<IpRange> allow;
  std::vector<IpRange> deny;

  /// Why the address is refused, naming the setting that decides it. Empty if it is allowed.
  std::optional<std::string> refusal(const IpAddress& address) const;
};

}  // namespace outboxd
