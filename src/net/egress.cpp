#include "net/egress.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "base/text.hpp"

namespace outboxd {
namespace {

constexpr std::size_t mapped_prefix_bytes = 12;

IpAddress mapped(const in_addr& address) {
  IpAddress result;
  result.bytes[10] = result.bytes[11] = 0xFF;
  std::memcpy(&result.bytes[mapped_prefix_bytes], &address, sizeof address);
  return result;
}

std::vector<IpRange> ranges_of(std::initializer_list<std::string_view> texts) {
  std::vector<IpRange> ranges;
  for (const std::string_view text : texts) ranges.push_back(IpRange::parse(text).value());
  return ranges;
}

struct KnownRanges {
  std::vector<IpRange> four = ranges_of({"0.0.0.0/0"});
  std::vector<IpRange> loopback = ranges_of({"127.0.0.0/8", "::1"});
  std::vector<IpRange> link_local = ranges_of({"169.254.0.0/16", "fe80::/10"});
  std::vector<IpRange> unspecified = ranges_of({"0.0.0.0/8", "::"});
  std::vector<IpRange> multicast = ranges_of({"224.0.0.0/4", "255.255.255.255", "ff00::/8"});
};

const KnownRanges& known() {
  static const KnownRanges ranges;
  return ranges;
}

bool within(const IpAddress& address, const std::vector<IpRange>& ranges) {
  return std::ranges::any_of(ranges, [&](const IpRange& range) { return range.contains(address); });
}

/// The prefix length of the narrowest range that holds the address, or -1.
int closest(const std::vector<IpRange>& ranges, const IpAddress& address) {
  int bits = -1;
  for (const IpRange& range : ranges) {
    if (range.contains(address)) bits = std::max(bits, range.prefix_bits);
  }
  return bits;
}

}  // namespace

std::optional<IpAddress> IpAddress::parse(std::string_view text) {
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  const std::string terminated(text);
  if (in_addr four{}; inet_pton(AF_INET, terminated.c_str(), &four) == 1) return mapped(four);
  if (IpAddress six; inet_pton(AF_INET6, terminated.c_str(), six.bytes.data()) == 1) return six;
  return std::nullopt;
}

std::optional<IpAddress> IpAddress::of_socket(const sockaddr& address) {
  if (address.sa_family == AF_INET) return mapped(reinterpret_cast<const sockaddr_in&>(address).sin_addr);
  if (address.sa_family != AF_INET6) return std::nullopt;
  IpAddress result;
  std::memcpy(result.bytes.data(), &reinterpret_cast<const sockaddr_in6&>(address).sin6_addr, result.bytes.size());
  return result;
}

bool IpAddress::is_loopback() const { return within(*this, known().loopback); }

std::string IpAddress::text() const {
  std::array<char, INET6_ADDRSTRLEN> buffer{};
  const bool four = within(*this, known().four);
  return inet_ntop(four ? AF_INET : AF_INET6, &bytes[four ? mapped_prefix_bytes : 0], buffer.data(), buffer.size());
}

std::optional<IpRange> IpRange::parse(std::string_view text) {
  const auto parts = split(text, '/');
  const auto first = IpAddress::parse(parts[0]);
  const int width = parts[0].find(':') == std::string_view::npos ? 32 : 128;
  const auto bits = parts.size() == 1 ? width : parse_integer(parts[1]).value_or(-1);
  if (!first || parts.size() > 2 || bits < 0 || bits > width) return std::nullopt;
  return IpRange{*first, static_cast<int>(bits) + 128 - width};
}

bool IpRange::contains(const IpAddress& address) const {
  for (std::size_t at = 0; at < address.bytes.size(); ++at) {
    const int bits = std::clamp(prefix_bits - 8 * static_cast<int>(at), 0, 8);
    if (((first.bytes[at] ^ address.bytes[at]) >> (8 - bits)) != 0) return false;
  }
  return true;
}

std::optional<std::string> EgressPolicy::refusal(const IpAddress& address) const {
  const int allowed = closest(allow, address);
  const int denied = closest(deny, address);
  if (denied >= 0 && denied >= allowed) return fmt::format("{} is refused by the setting egress.deny", address.text());
  if (allowed >= 0) return std::nullopt;

  std::string_view sort;
  if (within(address, known().link_local)) sort = "a link-local";
  if (within(address, known().unspecified)) sort = "an unspecified";
  if (within(address, known().multicast)) sort = "a multicast";
  if (sort.empty()) return std::nullopt;
  return fmt::format("{} is {} address, refused unless the setting egress.allow lists it", address.text(), sort);
}

}  // namespace outboxd
