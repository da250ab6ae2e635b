#include "replica/settings.hpp"

#include <algorithm>

#include "base/local_path.hpp"

namespace outboxd {

std::optional<ReplicaSettings> ReplicaSettings::read(Fields& table) {
  const auto url = table.string("url");
  if (!url) {
    const auto refuse_if_set = [&](const char* name) {
      if (table.has(name)) throw table.invalid(name, "needs replica.url");
    };
    for (const char* name : {"every", "keep", "allow_unencrypted", "drill", "drill_folder"}) refuse_if_set(name);
    for (const char* name : ObjectLocation::s3_settings) refuse_if_set(name);
    return std::nullopt;
  }
  ReplicaSettings settings{ObjectLocation::read(*url, table)};
  settings.every = table.duration("every", 10ms, 24h).value_or(settings.every);
  settings.keep = table.duration("keep", 1s).value_or(settings.keep);
  settings.allows_unencrypted = table.boolean("allow_unencrypted").value_or(false);
  if (const auto drill = table.any("drill")) {
    settings.drill_every = parse_duration(drill->string());
    if (settings.drill_every ? *settings.drill_every < 1s : drill->string() != "off" && drill->string() != "false") {
      throw table.invalid("drill", R"(must be a duration of at least 1s, such as "7d", or "off")");
    }
  }
  settings.drill_folder = table.line("drill_folder").value_or("");
  if (const auto why = why_not_a_local_path(settings.drill_folder)) throw table.invalid("drill_folder", *why);
  return settings;
}

void ReplicaSettings::require_key(const KeyRing& keys) const {
  if (!location.is_s3() || !keys.empty() || allows_unencrypted) return;
  throw Problem(code::invalid_field, "Configuration: a replica on S3 needs a key",
                "Make one with outboxd key FILE, and set key_file under [encryption]. To upload every record and "
                "secret in clear, set allow_unencrypted = true under [replica].");
}

}  // namespace outboxd
