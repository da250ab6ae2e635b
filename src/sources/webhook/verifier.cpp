#include "sources/webhook/verifier.hpp"

#include "base/text.hpp"

namespace outboxd {
namespace {

constexpr std::size_t idle_max = 8;

}  // namespace

Verifier::Signers Verifier::borrow() const {
  Signers signers;
  {
    const Lock lock(mutex_);
    if (!idle_.empty()) {
      signers = std::move(idle_.back());
      idle_.pop_back();
      return signers;
    }
  }
  for (const std::string& key : keys_) signers.emplace_back(key);
  return signers;
}

bool Verifier::fits(const SignatureClaim& claim, std::string_view body) const {
  Signers signers = borrow();
  bool found = false;
  for (Hmac& signer : signers) {
    const std::string code = signer.sign({claim.preamble, body});
    const std::string ours = signs_in_hex_ ? hex_encode(code) : base64_encode(code);
    for (const std::string& theirs : claim.signatures) {
      found = secrets_equal(ours, signs_in_hex_ ? to_lower(theirs) : theirs) || found;
    }
  }
  const Lock lock(mutex_);
  if (idle_.size() < idle_max) idle_.push_back(std::move(signers));
  return found;
}

}  // namespace outboxd
