#pragma once

#include <array>
#include <functional>
#include <memory>
#include <string>

#include "json/fields.hpp"
#include "net/egress.hpp"
#include "replica/objects/object_store.hpp"
#include "replica/objects/s3_login.hpp"

namespace outboxd {

/// Where an object store is, and how to get in.
struct ObjectLocation {
  static constexpr std::array s3_settings{"endpoint",         "region",     "access_key", "secret_key", "session_token",
                                          "credentials_file", "addressing", "ca_file",    "proxy"};

  /// `s3://bucket/prefix` or `file:///folder`, with no slash at its end. It holds no secret.
  std::string url;
  /// The folder, or the prefix within the bucket, which may be empty.
  std::string path;

  // The rest is empty for a folder.
  std::string bucket;
  /// Scheme, host and port.
  std::string endpoint;
  std::string region;
  S3Login login;
  /// The bucket goes in the host name, not in the path.
  bool is_virtual_hosted = false;
  std::string ca_file;
  std::string proxy;

  bool is_s3() const { return !bucket.empty(); }

  /// Whether the text is meant as such a URL, rather than as a path.
  static bool is_url(std::string_view text);

  /// Reads the `s3_settings` of the table. Throws a `Problem` that names the field at fault; that is `url` for the URL.
  static ObjectLocation read(const std::string& url, Fields& table);
};

/// Whether it is fit to be signed for.
bool is_region_name(std::string_view text);

/// Touches neither disk nor network. `egress` is asked before each request.
std::unique_ptr<ObjectStore> open_object_store(const ObjectLocation& location, std::function<EgressPolicy()> egress,
                                               ObjectStore::Stop stop);

}  // namespace outboxd
