#pragma once

#include <memory>
#include <optional>

#include "model/field.hpp"
#include "model/kind.hpp"
#include "net/link.hpp"

// The fields that say how a destination's server is reached and how it lets us in, and what is made from them.
namespace outboxd {

class AccessToken;
class Network;

Field proxy_field();
Field oauth2_field();

/// A kind that declares these two also calls `check_client_identity`.
Field client_certificate_field();
Field client_key_field();
/// Throws `given.invalid(…)` unless `settings` has both or neither.
void check_client_identity(JsonView settings, const Fields& given);
std::optional<ClientIdentity> client_identity_of(JsonView settings);

/// From `url`, `timeout`, `ca_file`, `proxy` and the client certificate, as far as the kind has them.
Link link_of(const SinkContext& context);
Link link_of(JsonView settings, Duration timeout);

/// Null without `oauth2`.
std::shared_ptr<AccessToken> access_token_of(const SinkContext& context, Network& network);

}  // namespace outboxd
