#pragma once

#include <string>

#include "base/problem.hpp"

namespace outboxd {

/// Why an object could not be stored, fetched or read. Its text and hint hold no secret, and are fit for an alert.
class ObjectFault : public Problem {
 public:
  enum class Kind {
    /// No link, a server's own trouble, or a disk that is not mounted. It may pass by itself.
    away,
    /// Credentials, rights, the bucket or the address are wrong. Someone must act.
    refused,
    /// The server lacks the operation.
    unsupported,
    full,
    /// There is no object of that name.
    missing,
    /// The caller asked to stop.
    stopped,
    /// The object was cut or altered, or was stored under another name.
    damaged,
    /// The object needs a key that the ring lacks.
    locked,
    /// A key is set and the object is not encrypted, so anyone could have made it.
    unencrypted,
  };

  ObjectFault(Kind kind, const std::string& detail, std::string hint = {})
      : Problem(code::storage_error, detail, std::move(hint)), kind(kind) {}

  Kind kind;
};

}  // namespace outboxd
