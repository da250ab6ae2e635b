#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/engine.hpp"
#include "base/log.hpp"
#include "cli/command.hpp"
#include "http/listener.hpp"
#include "http/tls.hpp"
#include "maintenance/backups.hpp"
#include "net/egress.hpp"

namespace outboxd {

struct Config {
  Endpoint listen;
  bool needs_token = false;
  std::optional<TlsFiles> tls;
  log::Level log_level = log::Level::info;
  log::Format log_format = log::Format::text;
  StoreSettings store;
  EngineSettings engine;
  BackupSettings backup;
  EgressPolicy egress;
  /// The file's `[destinations]` table.
  JsonText destinations;

  /// Throws a `Problem` that names a setting that is unknown or ill-typed.
  static Config load(const Arguments& arguments);

  std::vector<Destination> read_destinations(const Kinds& kinds) const;
};

/// `own`, followed by `--data-dir` and `--config`: for every command that works on a data folder.
std::vector<Option> folder_options(std::vector<Option> own = {});

}  // namespace outboxd
