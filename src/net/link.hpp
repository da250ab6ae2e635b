#pragma once

#include <optional>
#include <string>

#include "base/time.hpp"
#include "model/outcome.hpp"
#include "net/client_identity.hpp"

namespace outboxd {

/// How to reach the other end, whatever the protocol.
struct Link {
  std::string url;
  /// A hard limit on the whole transfer.
  Duration timeout = 15s;
  /// Trusted instead of the system's certificates, unless empty.
  std::string ca_file;
  /// Empty for none; the environment's is never used.
  std::string proxy;
  std::optional<ClientIdentity> identity;

  bool operator==(const Link&) const = default;
};

/// A transfer that ended with no answer.
struct LinkFailure {
  /// `unreachable` if nothing can have been sent or TLS is at fault, `unavailable` for a timeout, else `failed`.
  Verdict verdict;
  std::string message;
};

}  // namespace outboxd
