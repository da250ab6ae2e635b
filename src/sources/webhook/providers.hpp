// How each provider signs. All take HMAC-SHA256 of some text and then the body.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "http/exchange.hpp"

namespace outboxd {

/// What a request's headers say. None of it is to be believed before a signature fits.
struct SignatureClaim {
  /// As they were sent. One that fits is enough.
  std::vector<std::string> signatures;
  /// What is signed ahead of the body.
  std::string preamble;
  /// In seconds, for a provider that signs the time.
  std::optional<std::int64_t> signed_at;
  /// The provider's id for the message, where a header has it.
  std::string id;
};

struct Provider {
  /// From a webhook source's fields.
  static Provider of(JsonView settings);

  /// The headers that a signed request has, to be named in a refusal.
  std::string needs;
  /// Without signatures if those are missing or ill-formed.
  std::function<SignatureClaim(const Request&)> read;
  /// Or else in base64.
  bool signs_in_hex = false;
  /// The secret is the key in base64, after `whsec_`. Otherwise it is the key as it stands.
  bool has_encoded_key = false;
  bool has_id_in_body = false;
  /// It may send the JSON as the field `payload` of a form.
  bool may_send_form = false;

  /// Empty if that cannot be one of its secrets.
  std::string key_of(std::string_view secret) const;
};

}  // namespace outboxd
