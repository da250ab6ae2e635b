// What the commands that read a replica share.
#pragma once

#include <optional>
#include <string>

#include "app/config.hpp"
#include "backup/past.hpp"
#include "cli/command.hpp"
#include "replica/restore.hpp"

namespace outboxd {

/// The configuration, with `url` in place of its replica's.
Config load_config_for_replica(Arguments arguments, const std::string& url);

/// Makes the database of the moment that `--at` and `--branch` ask for at `path`, ready to carry the replica on. Shows
/// its progress on standard error.
RestoredMoment fetch_from_replica(const Arguments& arguments, const Config& config, const std::string& path,
                                  bool salvages);
/// Lines to print.
std::string describe_moment(const RestoredMoment& restored);

/// What the configuration's replica knows of the lineage. A source that is no moment of it can be restored without, so
/// a replica that cannot be had is then only warned of.
Past recall_from_replica(const Config& config, const std::string& lineage,
                         const std::optional<RestoredMoment>& restored);

/// Throws a `UsageError` for an `--at` that is no time.
std::optional<WallTime> moment_asked_for(const Arguments& arguments);

Command drill_command();
/// Says why the replica cannot be asked, and gives what is known then.
Past without_replica(const Problem& problem);

}  // namespace outboxd
