#pragma once

#include <string>

namespace outboxd {

/// The certificate that a destination shows to its server, as the paths of two PEM files, which may be one.
/// The files are not opened when the fields are read: a missing one makes the destination fail, not the box.
struct ClientIdentity {
  std::string certificate_file;
  std::string key_file;

  /// What the certificate's file holds now. A client that keeps a connection compares this to notice a renewal.
  /// Throws a `std::runtime_error` that names the field, unless both files can be read.
  std::string certificate_now() const;

  bool operator==(const ClientIdentity&) const = default;
};

}  // namespace outboxd
