#include "replica/settings.hpp"

#include <algorithm>

namespace outboxd {

std::optional<ReplicaSettings> ReplicaSettings::read(Fields& table) {
  const auto url = table.string("url");
  if (!url) {
    for (const char* name : {"every", "keep", "endpoint", "access_key", "secret_key", "allow_unencrypted"}) {
      if (table.has(name)) throw table.invalid("url", "is required");
    }
    return std::nullopt;
  }
  ReplicaSettings settings{ObjectLocation::read(*url, table)};
  settings.every = table.duration("every", 10ms, 24h).value_or(settings.every);
  settings.keep = table.duration("keep", 1s).value_or(settings.keep);
  settings.allows_unencrypted = table.boolean("allow_unencrypted").value_or(false);
  return settings;
}

void ReplicaSettings::require_key(const KeyRing& keys) const {
  if (!location.is_s3() || !keys.empty() || allows_unencrypted) return;
  throw Problem(code::invalid_field, "Configuration: a replica on S3 needs a key",
                "Make one with outboxd key FILE, and set key_file under [encryption]. To upload every record and "
                "secret in clear, set allow_unencrypted = true under [replica].");
}

}  // namespace outboxd
