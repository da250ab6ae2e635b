#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "app/arguments.hpp"
#include "app/engine.hpp"
#include "auth/stored_tokens.hpp"
#include "backup/backups.hpp"
#include "base/log.hpp"
#include "base/zone.hpp"
#include "collections/collections.hpp"
#include "http/listener.hpp"
#include "http/tls.hpp"
#include "net/egress.hpp"
#include "replica/settings.hpp"
#include "schedule/from_file.hpp"
#include "sources/source.hpp"

namespace outboxd {

/// Who checks a request: nobody, outboxd by its token, or a proxy in front.
enum class Auth { none, token, proxy };

struct Config {
  Endpoint listen;
  /// Where inboxes have a port of their own.
  std::optional<Endpoint> inbox_listen;
  Auth auth = Auth::none;
  std::optional<TlsFiles> tls;
  log::Level log_level = log::Level::info;
  log::Format log_format = log::Format::text;
  /// Empty if it is not set, and the system's cannot be read.
  std::optional<Zone> time_zone;
  StoreSettings store;
  EngineSettings engine;
  BackupSettings backup;
  std::optional<ReplicaSettings> replica;
  /// Empty for none. Only the commands that need the key read it.
  std::string key_file;
  EgressPolicy egress;
  std::vector<std::string> origins;
  std::vector<StoredToken> tokens;
  FileCollections collections;
  std::vector<ScheduledEvent> scheduled;
  Duration query_time_limit{};
  /// The file's `[destinations]` and `[sources]` tables.
  JsonText destinations;
  JsonText sources;
  /// The file's top-level keys that were left out, since they name a variable that is not set.
  std::map<std::string, Problem> unset;
  /// Every setting as it was written.
  JsonText given;

  /// Throws a `Problem` that names a setting that is unknown or ill-typed.
  static Config load(const Arguments& arguments);
  /// The same for a command that works on the data. Of the file's other keys it needs only the variables of `also`, and
  /// of those that it `demand`s.
  static Config load_for_data(const Arguments& arguments, std::string_view also = {});

  /// Throws if that key of the file is `unset`.
  void demand(const std::string& key) const;

  std::vector<Destination> read_destinations(const Kinds& kinds) const;
  std::vector<Source> read_sources(const SourceKinds& kinds) const;
};

}  // namespace outboxd
