#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/kind.hpp"

namespace outboxd {

inline constexpr std::string_view secret_mask = "********";

/// A kind's fields as GET shows them.
JsonText mask_secrets(const KindTraits& kind, JsonView fields);

/// `spec` with each masked or left-out secret taken from `stored`. Throws a `Problem` for a mask with nothing behind
/// it.
JsonText restore_secrets(const KindTraits& kind, JsonView spec, JsonView stored);

/// Every string that must not appear in an error or a reply's excerpt, longest first.
std::vector<std::string> secret_values(const KindTraits& kind, JsonView fields);

/// A new `whsec_…`.
std::string make_signing_secret(Random& random);

}  // namespace outboxd
