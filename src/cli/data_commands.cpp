#include <unistd.h>

#include <filesystem>

#include "app/config.hpp"
#include "app/kinds.hpp"
#include "app/signals.hpp"
#include "backup/backup.hpp"
#include "backup/restore.hpp"
#include "base/local_path.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/replica.hpp"
#include "cli/standard_streams.hpp"
#include "repair/inspection.hpp"
#include "repair/salvage.hpp"
#include "replica/succession.hpp"
#include "store/migrations.hpp"
#include "store/migrations/as_if_upgraded.hpp"
#include "store/migrations/destination_forms.hpp"
#include "store/tables/counters.hpp"
#include "store/tables/destinations.hpp"
#include "store/tables/progress.hpp"
#include "store/tables/sealed_secrets.hpp"
#include "store/tables/sources.hpp"

namespace outboxd {
namespace {

namespace fs = std::filesystem;

const Option without_key_option{
    "--without-key", "",
    "Leave the data needing no key. A destination that cannot be opened is taken from --config, or else left out"};

const Option keep_sequences_option{"--keep-sequences", "",
                                   "Leave sequences as the source has them, for a move after which no id was given"};

std::string last_event_of(Database& database) {
  const auto time = read_counter(database, "last_event_time");
  return time == 0 ? "It has had no event." : "Its last event is from " + format_time(WallTime(Duration(time))) + ".";
}

/// A line for each thing that the database lists as lost.
std::string losses_in(Database& database) {
  const AsIfUpgraded upgraded(database);
  std::string lines;
  scan_damage(database, 0, [&](const Damage& damage) {
    if (damage.lost || damage.damaged) lines += "\n  " + printable(damage.detail);
    return true;
  });
  return lines;
}

std::string report_losses(Database& database) {
  const std::string lines = losses_in(database);
  return lines.empty() ? "" : "Damage has cost it some data:" + lines + '\n';
}

void refuse_unfit_target(const std::string& file, const DataFolder& folder) {
  if (file.empty()) throw UsageError("FILE must not be empty");
  if (const auto why = why_not_a_local_path(file)) throw UsageError("FILE " + *why);
  if (fs::exists(file) && !fs::is_regular_file(file)) {
    throw Problem(code::storage_error, file + " is not a file", "Name the backup file itself, such as backup.db.");
  }
  const std::string path = fs::weakly_canonical(fs::absolute(file));
  const std::string live = fs::canonical(folder.database());
  if (path == live || path == live + "-wal" || path == live + "-shm" || path_exists(path + "-wal")) {
    throw Problem(code::storage_error, file + " belongs to a database that may be in use", "Choose another name.");
  }
}

std::string describe_backup(const std::string& path, std::string_view name) {
  Database copy(path, Database::Access::read_only);
  return fmt::format("Backed up {} to {} ({}).\n{}\n{}", describe_contents(copy), name, format_size(file_bytes(path)),
                     last_event_of(copy), report_losses(copy));
}

int back_up(const Arguments& arguments) {
  const StopSignals signals;
  const StoreSettings store = Config::load_for_data(arguments).store;
  const std::string file = arguments.get("FILE").value();
  const bool allows_damage = arguments.has("--allow-damage");
  const WallTime now = system_clock().wall();
  const std::string log_damage = find_log_damage(store.folder.database());
  if (!log_damage.empty() && !allows_damage) throw backup_refusal(log_damage);
  // SQLite would read too little of such a log. A running server still knows where its pages are.
  const auto lock = log_damage.empty() ? std::nullopt : FolderLock::try_take(store.folder);
  const auto source = lock ? nullptr : open_to_inspect(store.folder);
  const bool is_piped = means_standard_output(file);
  if (is_piped) {
    refuse_terminal(STDOUT_FILENO);
  } else {
    refuse_unfit_target(file, store.folder);
  }

  // A piped one is verified before its first byte goes out. The server's next start clears what a kill leaves here.
  DraftFile draft(is_piped ? store.folder.path + "/download" : file);
  if (source) {
    write_backup(*source, draft,
                 {store.folder, store.disk.floor_bytes, [&] { return signals.wait_for(0s); }, allows_damage, now});
  } else {
    salvage(PageFile(store.folder.database()), draft.path(), {}, now);
  }
  const std::string report = describe_backup(draft.path(), is_piped ? "standard output" : file);
  if (is_piped) {
    copy_to_standard_output(draft.path(), signals);
  } else {
    draft.give_name();
  }
  fmt::print(is_piped ? stderr : stdout, "{}", report);
  return 0;
}

std::string pause_what_reaches_outside(Database& database, const Kinds& kinds) {
  std::string report;
  for (const StoredDestination& stored : load_destinations(database)) {
    if (kind_of(stored.spec.view(), kinds).traits().is_local) continue;
    save_note(database, stored.id, {lane_note::paused, "It was restored with --paused"});
    report += fmt::format("{} is paused.\n", stored.name);
  }
  pause_sources(database, "It was restored with --paused");
  for (const StoredSource& stored : load_sources(database)) {
    report += fmt::format("The source {} is paused.\n", stored.name);
  }
  return report;
}

/// Sees to it that the restored data can be served. Returns what to report.
std::string settle_key(Database& database, const Config& config, const Kinds& kinds, bool goes_without) {
  if (!goes_without) {
    require_key(database, KeyRing::read(config.key_file));
    return "";
  }
  const KeyRing keys = path_exists(config.key_file) ? KeyRing::read(config.key_file) : KeyRing();
  // Those that are taken from the configuration are in today's form already.
  migrate(database, system_random(), &keys);
  std::string report;
  for (const std::string& name : take_off_key(database, keys, config.read_destinations(kinds))) {
    report += fmt::format("{} is left out, with what it was owed: it is sealed, and not in the configuration.\n", name);
  }
  for (const StoredSource& stored : load_sources(database)) {
    if (!stored.spec.view().find("lost")) continue;
    report += fmt::format("The source {} needs its settings again, from the configuration or a PUT.\n", stored.name);
  }
  return report;
}

int fill_folder(const Arguments& arguments, bool salvages) {
  std::string source = arguments.get("SOURCE").value();
  const bool is_replica = ObjectLocation::is_url(source);
  if ((moment_asked_for(arguments) || arguments.has("--branch")) && !is_replica) {
    throw UsageError("--at and --branch are for a replica, and SOURCE is no s3:// or file:// URL");
  }
  if (arguments.has("--moment") && !is_replica) throw UsageError("--moment is for a replica, and SOURCE is no URL");
  const Config config = is_replica ? load_config_for_replica(arguments, source) : Config::load_for_data(arguments);
  const DataFolder& folder = config.store.folder;
  Network network(config.egress);
  std::string report;
  const auto prepare = [&](Database& database) {
    report = fmt::format("{} {} to {}.\n{}\n", salvages ? "Salvaged" : "Restored", describe_contents(database),
                         folder.path, last_event_of(database));
    const std::string losses = report_losses(database);
    report += salvages && losses.empty() ? "Nothing is missing.\n" : losses;
    report += settle_key(database, config, all_kinds(network, folder), arguments.has("--without-key"));
    if (arguments.has("--paused")) report += pause_what_reaches_outside(database, all_kinds(network, folder));
  };
  std::optional<DraftFile> piped;
  if (source == "-") {
    refuse_terminal(STDIN_FILENO);
    source = piped.emplace(fs::temp_directory_path() / "outboxd-restore").path();
    copy_from_standard_input(source);
  }
  RestoreRequest request{source, folder, arguments.has("--force"), system_clock().wall(), prepare, salvages};
  if (!is_replica) request.succeed = succeed_replaced_box;
  request.keeps_sequences = arguments.has("--keep-sequences");
  request.is_rehearsal = arguments.has("--paused");
  std::optional<RestoredMoment> moment;
  if (is_replica)
    request.fetch = [&](const std::string& path) { moment = fetch_from_replica(arguments, config, path, salvages); };
  if (!is_replica && config.unset.contains("replica")) {
    request.recall = [&](const std::string& /*lineage*/) { return without_replica(config.unset.at("replica")); };
  } else if (config.replica) {
    request.recall = [&](const std::string& lineage) { return recall_from_replica(config, lineage, moment); };
  }
  const auto [aside, remarks] = restore(request);
  fmt::print("{}{}", report, moment ? describe_moment(*moment) : "");
  for (const std::string& remark : remarks) fmt::print("{}\n", remark);
  if (aside) fmt::print("The data that was there is now in {}. Remove it once you no longer need it.\n", *aside);
  return 0;
}

/// Throws for a stored destination that the file contradicts, or that this machine cannot run. Neither is damage.
void refuse_unusable_destinations(Database& database, const Kinds& kinds, const KeyRing& keys,
                                  const std::vector<Destination>& in_file) {
  require_key(database, keys);
  for (const StoredDestination& stored : open_destinations_as_upgraded(database, keys)) {
    const KindTraits* kind = nullptr;
    try {
      kind = &Destination::read(stored.name, stored.spec.view(), kinds).traits();
    } catch (const Problem& problem) {
      throw problem.within("The stored destination " + stored.name);
    }
    const auto twin = std::ranges::find(in_file, stored.name, &Destination::name);
    if (twin == in_file.end() || twin->traits().name == kind->name) continue;
    throw Problem(code::destination_conflict,
                  fmt::format("Configuration: destinations.{}: it is stored as {}, and the file cannot change it to {}",
                              stored.name, kind->name, twin->traits().name),
                  "The data is sound. Use another name in the file, or delete the destination first.");
  }
}

int check(const Arguments& arguments) {
  const Config config = Config::load_for_data(arguments);
  for (const auto& [key, problem] : config.unset) {
    if (key != "replica") config.demand(key);
    fmt::print("[replica] is not checked: {}.\n", problem.what());
  }
  const DataFolder& folder = config.store.folder;
  Network network(config.egress);
  const Kinds kinds = all_kinds(network, folder);
  const auto in_file = config.read_destinations(kinds);
  config.read_sources(all_source_kinds(network));
  const KeyRing keys = KeyRing::read(config.key_file);
  if (config.tls) const TlsContext loadable(*config.tls);
  if (config.replica) config.replica->require_key(keys);
  std::error_code unreadable;
  // A configuration may be checked before the first start, but a folder that was asked for must be there.
  if (!fs::exists(folder.database(), unreadable) && !unreadable && !arguments.has("--data-dir")) {
    fmt::print("The configuration is valid.\nThere is no data in {} yet.\n", folder.path);
    return 0;
  }

  const auto unsound = [&](const std::string& lines) {
    return Problem(code::storage_error, fmt::format("The data in {} is not sound:{}", folder.path, lines),
                   "A server repairs what it can. Otherwise use outboxd restore --force, or outboxd salvage.");
  };
  // SQLite would see too little of the data to say more.
  if (const std::string damage = find_log_damage(folder.database()); !damage.empty()) throw unsound("\n  " + damage);
  const auto database = open_to_inspect(folder);
  const Survey found = survey(*database);
  std::string report;
  for (const std::string& finding : found.findings) report += "\n  " + finding;
  if (!found.pages_are_broken && !known_damage(*database).empty()) report += losses_in(*database);
  if (!report.empty()) {
    try {
      if (!found.pages_are_broken) refuse_unusable_destinations(*database, kinds, keys, {});
    } catch (const Problem& problem) {
      report += fmt::format("\n  {}", problem.what());
    }
    throw unsound(report);
  }
  refuse_unusable_destinations(*database, kinds, keys, in_file);
  fmt::print("The configuration is valid.\nThe data in {} is sound: {}.\n", folder.path, describe_contents(*database));
  return 0;
}

}  // namespace

Command backup_command() {
  return {.name = "backup",
          .help = "Write the data to one verified file, whether the server runs or not",
          .examples = {"outboxd backup /mnt/stick/till-3.db --data-dir /var/lib/outboxd"},
          .options = folder_options({{"FILE", "FILE", "The file to write or replace, or - for standard output", true},
                                     {"--allow-damage", "", "Back up what is sound of damaged data"}}),
          .run = back_up};
}

Command restore_command() {
  return {
      .name = "restore",
      .help = "Fill a data folder from a backup file, a copy of a data folder, or a replica",
      .examples = {"outboxd restore /mnt/stick/till-3.db --data-dir /var/lib/outboxd",
                   "outboxd restore /mnt/stick/till-3.db --data-dir /tmp/drill --paused",
                   "outboxd restore s3://bucket/tills/till-3 --data-dir /var/lib/outboxd --config outboxd.toml"},
      .options = folder_options(
          {{"SOURCE", "SOURCE", "The backup file, the copied folder, the replica's URL, or - for standard input", true},
           {"--at", "TIME", "Of a replica, the last moment up to this time"},
           {"--moment", "NUMBER", "Of a replica, the last moment up to this number, where times are in doubt"},
           {"--branch", "NAME", "Of a replica that several boxes wrote, the branch to take"},
           {"--force", "", "Move data that is already there aside"},
           {"--paused", "", "Pause every source, and every destination outside the box, for a drill"},
           keep_sequences_option,
           without_key_option}),
      .run = [](const Arguments& arguments) { return fill_folder(arguments, false); }};
}

Command salvage_command() {
  return {.name = "salvage",
          .help = "Make a sound data folder of what can be read of a damaged one, and list what is missing",
          .examples = {"outboxd salvage /var/lib/outboxd --data-dir /mnt/new/outboxd"},
          .options = folder_options(
              {{"SOURCE", "SOURCE", "The damaged folder, backup file or replica, which is only read", true},
               {"--force", "", "Move data that is already there aside"},
               {"--paused", "", "Pause every source, and every destination outside the box"},
               keep_sequences_option,
               without_key_option}),
          .run = [](const Arguments& arguments) { return fill_folder(arguments, true); }};
}

Command check_command() {
  return {.name = "check",
          .help = "Check the stored data and the configuration, changing nothing",
          .examples = {"outboxd check --data-dir /var/lib/outboxd", "outboxd check --config /etc/outboxd/outboxd.toml"},
          .options = folder_options(),
          .run = check};
}

}  // namespace outboxd
