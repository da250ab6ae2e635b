#include "replica/objects/location.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "net/url.hpp"
#include "replica/objects/folder_store.hpp"
#include "replica/objects/s3_store.hpp"

namespace outboxd {
namespace {

constexpr std::string_view s3_scheme = "s3://";
constexpr std::string_view file_scheme = "file://";
/// S3's keys have at most 1024 bytes, and our names need some.
constexpr std::size_t prefix_bytes_max = 768;

bool consists_of(std::string_view text, std::string_view others) {
  return !text.empty() && std::ranges::all_of(text, [&](char each) {
    return (each >= 'a' && each <= 'z') || (each >= '0' && each <= '9') || others.find(each) != std::string_view::npos;
  });
}

void read_folder(ObjectLocation& location, Fields& table) {
  const auto path = percent_decode(std::string_view(location.url).substr(file_scheme.size()));
  if (!path || !path->starts_with('/') || has_control_character(*path)) {
    throw table.invalid("url", "must name a whole path, as in file:///mnt/stick/till-3");
  }
  location.path = *path;
  for (const char* name : ObjectLocation::s3_settings) {
    if (table.any(name)) throw table.invalid(name, "is only for an s3:// URL");
  }
}

void read_bucket(ObjectLocation& location, Fields& table) {
  const auto rest = std::string_view(location.url).substr(s3_scheme.size());
  location.bucket = rest.substr(0, rest.find('/'));
  if (!consists_of(to_lower(location.bucket), ".-_") || location.bucket.size() > 255) {
    throw table.invalid("url", "must name a bucket, as in s3://bucket/tills/till-3; the server goes in endpoint");
  }
  location.path = rest.substr(std::min(rest.size(), location.bucket.size() + 1));
  if (location.path.empty()) return;
  const auto is_odd = [](std::string_view segment) { return segment.empty() || segment == "." || segment == ".."; };
  if (std::ranges::any_of(split(location.path, '/'), is_odd) || location.path.size() > prefix_bytes_max) {
    throw table.invalid(
        "url", fmt::format("must have a path of at most {} bytes, with no empty, . or .. part", prefix_bytes_max));
  }
}

/// The region in a host such as `s3.eu-west-1.amazonaws.com` or `s3.us-west-004.backblazeb2.com`.
std::optional<std::string> region_in(const std::string& host) {
  const auto labels = split(host, '.');
  if (labels.size() < 4 || labels[0] != "s3") return std::nullopt;
  const auto label = labels[labels[1] == "dualstack" ? 2 : 1];
  const bool is_region = std::ranges::count(label, '-') >= 2 && label.back() >= '0' && label.back() <= '9';
  return is_region ? std::optional(std::string(label)) : std::nullopt;
}

void read_server(ObjectLocation& location, Fields& table) {
  const auto endpoint = read_url(table, "endpoint", {"https", "http"});
  if (!endpoint) throw table.invalid("endpoint", "must be set, such as to https://s3.eu-west-1.amazonaws.com");
  location.endpoint = *endpoint;
  if (location.endpoint.ends_with('/')) location.endpoint.pop_back();
  const Url url = Url::parse(*endpoint).value();
  if (location.endpoint.find_first_of("/?#@", url.scheme.size() + 3) != std::string::npos) {
    throw table.invalid("endpoint", "must be only a scheme, a host and a port; the bucket goes in url");
  }
  location.region = table.line("region").value_or(region_in(url.host).value_or("us-east-1"));
  if (!is_region_name(location.region)) throw table.invalid("region", "must be a name such as eu-west-1");

  // A dot in the bucket would not match the server's wildcard certificate.
  const bool is_amazon = url.host.ends_with(".amazonaws.com") && consists_of(location.bucket, "-");
  location.is_virtual_hosted =
      table.choice("addressing", {"path", "virtual"}).value_or(is_amazon ? "virtual" : "path") == "virtual";
  if (location.is_virtual_hosted && (IpAddress::parse(url.host) || !consists_of(location.bucket, ".-"))) {
    throw table.invalid("addressing", "can be virtual only where the bucket and the endpoint make a host name");
  }
  location.ca_file = table.line("ca_file").value_or("");
  location.proxy = read_url(table, "proxy", {"http", "https", "socks5", "socks5h"}).value_or("");
}

}  // namespace

bool is_region_name(std::string_view text) { return consists_of(to_lower(text), "-_") && text.size() <= 64; }

bool ObjectLocation::is_url(std::string_view text) {
  return text.starts_with(s3_scheme) || text.starts_with(file_scheme);
}

ObjectLocation ObjectLocation::read(const std::string& url, Fields& table) {
  ObjectLocation location{.url = url};
  while (location.url.ends_with('/')) location.url.pop_back();
  if (!is_url(location.url) || has_control_character(url) || !is_utf8(url)) {
    throw table.invalid("url", "must be like s3://bucket/tills/till-3 or file:///mnt/stick/till-3");
  }
  if (url.starts_with(file_scheme)) {
    read_folder(location, table);
    return location;
  }
  read_bucket(location, table);
  read_server(location, table);
  location.login = S3Login::read(table);
  return location;
}

std::unique_ptr<ObjectStore> open_object_store(const ObjectLocation& location, std::function<EgressPolicy()> egress,
                                               ObjectStore::Stop stop) {
  if (location.is_s3()) return open_s3_store(location, std::move(egress), std::move(stop));
  return open_folder_store(location.path, std::move(stop));
}

}  // namespace outboxd
