#pragma once

#include "base/crypto.hpp"
#include "base/mutex.hpp"
#include "sources/webhook/providers.hpp"

namespace outboxd {

/// Checks signatures under one or two keys. Callable from any thread.
class Verifier {
 public:
  Verifier(std::vector<std::string> keys, bool signs_in_hex) : keys_(std::move(keys)), signs_in_hex_(signs_in_hex) {}

  /// Takes the same time wherever a signature differs.
  bool fits(const SignatureClaim& claim, std::string_view body) const EXCLUDES(mutex_);

 private:
  /// One for each key.
  using Signers = std::vector<Hmac>;

  Signers borrow() const EXCLUDES(mutex_);

  const std::vector<std::string> keys_;
  const bool signs_in_hex_;
  mutable Mutex mutex_;
  /// Setting one up takes longer than signing with it.
  mutable std::vector<Signers> idle_ GUARDED_BY(mutex_);
};

}  // namespace outboxd
