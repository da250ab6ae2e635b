#include "sinks/webhook/signature.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace outboxd {

std::optional<Signer> Signer::from_secret(std::string_view secret) {
  constexpr std::string_view prefix = "whsec_";
  if (!secret.starts_with(prefix)) return std::nullopt;
  const auto key = base64_decode(secret.substr(prefix.size()));
  if (!key || key->size() < 16 || key->size() > 128) return std::nullopt;
  return Signer(*key);
}

std::string Signer::sign(std::string_view id, std::string_view timestamp, std::string_view body) {
  return "v1," + base64_encode(hmac_.sign({id, ".", timestamp, ".", body}));
}

bool Signer::verify(std::string_view id, std::string_view timestamp, std::string_view body, std::string_view header) {
  const std::string ours = sign(id, timestamp, body);
  return std::ranges::any_of(split(header, ' '), [&](std::string_view theirs) { return secrets_equal(ours, theirs); });
}

}  // namespace outboxd
