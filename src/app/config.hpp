#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/listener.hpp"
#include "api/tls.hpp"
#include "app/command.hpp"
#include "base/log.hpp"
#include "dispatch/backups.hpp"
#include "dispatch/engine.hpp"
#include "net/egress.hpp"

namespace outboxd {

struct Setting {
  /// Its key in the file. Its variable is `OUTBOXD_` and this in capitals with `_` for `.`, and its flag, where a
  /// command has one, `--` and this with `-` for both.
  std::string_view name;
  /// `string`, `duration`, `size`, `integer`, `boolean` or `list`.
  std::string_view type;
  /// Empty for none.
  std::string_view preset;
};

std::span<const Setting> all_settings();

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

  /// Flags beat `OUTBOXD_*` variables, which beat the file. Throws a `Problem` that names a setting that is unknown or
  /// ill-typed.
  static Config load(const Arguments& arguments);

  std::vector<Destination> read_destinations(const Kinds& kinds) const;
};

/// `--data-dir` and `--config`, for every command that works on a data folder.
std::vector<Option> folder_options();

}  // namespace outboxd
