#include "cli/replica.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/terminal.hpp"
#include "json/writer.hpp"
#include "replica/recall.hpp"

namespace outboxd {
namespace {

constexpr std::size_t restore_connections = 16;

std::unique_ptr<ObjectStore> open_replica(const Config& config, ObjectStore::Stop stop = {}) {
  return open_object_store(
      config.replica.value().location, [&config] { return config.egress; }, std::move(stop));
}

Connections connections_to(const Config& config) {
  return {[&config](ObjectStore::Stop stop) { return open_replica(config, std::move(stop)); }, restore_connections};
}

/// A bar on a terminal, and elsewhere a line for each tenth.
class FetchProgress {
 public:
  void show(std::int64_t done, std::int64_t total) {
    if (done == shown_) return;
    const bool is_news = shown_ < 0 || done * 10 / total > shown_ * 10 / total;
    shown_ = done;
    const char* step = done < total ? "Fetching" : "Checking";
    const std::string amount = fmt::format("{} of {}", format_size(done), format_size(total));
    bar_.draw(step, done, total, amount);
    if (is_news && !bar_.is_visible()) fmt::print(stderr, "{}: {}%, {}\n", step, 100 * done / total, amount);
  }

 private:
  ProgressBar bar_;
  std::int64_t shown_ = -1;
};

/// Moments in a row that can be restored.
struct Span {
  WallTime from;
  WallTime to;
  std::int64_t moments = 0;
  bool is_damaged = false;
  /// If not, `from` and `to` are only the box's estimates.
  bool is_dated = true;
  /// The numbers of its first and last moments.
  std::int64_t first = 0;
  std::int64_t last = 0;
};

std::vector<Span> spans_of(const Chain& chain) {
  std::vector<Span> spans;
  bool is_open = false;
  std::int64_t last_number = 0;
  for (const Chain::Link& link : chain.links()) {
    const ObjectName& name = link.name;
    if (name.number > std::exchange(last_number, name.number) + 1 || link.base == nullptr) is_open = false;
    if (!link.is_restorable()) continue;
    if (!std::exchange(is_open, true) || spans.back().is_damaged != name.is_damaged ||
        spans.back().is_dated != link.when.is_known()) {
      spans.push_back({.from = link.when.likely,
                       .is_damaged = name.is_damaged,
                       .is_dated = link.when.is_known(),
                       .first = name.number});
    }
    spans.back().to = link.when.likely;
    spans.back().last = name.number;
    ++spans.back().moments;
  }
  return spans;
}

std::int64_t bytes_of(const Chain& chain) {
  std::int64_t bytes = 0;
  for (const Chain::Link& link : chain.links()) bytes += link.bytes;
  return bytes;
}

/// What a replica holds, and what a restore would make of it.
struct Holdings {
  std::vector<Chain> chains;
  std::optional<Moment> wanted = choose_moment(chains, std::nullopt, Among::all);

  std::string_view role_of(const Chain& chain) const {
    if (wanted && wanted->chain == &chain) return "current";
    if (chain.branch().is_aside) return "aside";
    return is_taken_over(chain, chains) ? "earlier" : "other";
  }

  std::optional<WallTime> latest() const {
    return wanted && wanted->link->is_restorable() ? std::optional(wanted->link->when.likely) : std::nullopt;
  }
};

void print_json(const std::string& url, const Holdings& holdings) {
  JsonWriter out;
  out.begin_object().field("url", url).field("latest_at", holdings.latest()).key("branches").begin_array();
  for (const Chain& chain : holdings.chains) {
    out.begin_object().field("name", chain.branch().text()).field("role", holdings.role_of(chain));
    out.field("objects", chain.links().size()).field("bytes", bytes_of(chain)).key("spans").begin_array();
    for (const Span& span : spans_of(chain)) {
      out.begin_object().field("from", span.from).field("to", span.to).field("moments", span.moments);
      out.field("first", span.first).field("last", span.last).field("dated", span.is_dated);
      out.field("damaged", span.is_damaged).end_object();
    }
    out.end_array().end_object();
  }
  print_out(out.end_array().end_object().take() + '\n');
}

void print_table(const Holdings& holdings) {
  Table table;
  table.add({"BRANCH", "ROLE", "SIZE", "FROM", "TO", "NUMBERS", "MOMENTS"});
  for (const Chain& chain : holdings.chains) {
    const std::string role(holdings.role_of(chain));
    const std::string size = format_size(bytes_of(chain));
    const auto spans = spans_of(chain);
    if (spans.empty()) table.add({chain.branch().text(), role, size, "-", "-", "-", "0"});
    for (const Span& span : spans) {
      table.add({chain.branch().text(), role, &span == spans.data() ? size : "", format_time(span.from),
                 format_time(span.to), fmt::format("{}-{}", span.first, span.last),
                 fmt::format("{}{}{}", span.moments, span.is_damaged ? ", of damaged data" : "",
                             span.is_dated ? "" : ", with times in doubt")});
    }
  }
  if (!holdings.chains.empty()) table.print();
  if (const auto latest = holdings.latest()) {
    print_out(fmt::format("\nA restore gives the data as it was at {}.\n", format_time(*latest)));
  }
}

int status(const Arguments& arguments) {
  const auto given = arguments.get("URL");
  const Config config =
      given ? load_config_for_replica(arguments, *given) : Config::load_for_data(arguments, "replica");
  if (!config.replica) throw UsageError("Name the replica's URL, or with --config a file that has [replica]");
  const std::string& url = config.replica->location.url;
  const Holdings holdings{list_chains(*open_replica(config))};
  arguments.has("--json") ? print_json(url, holdings) : print_table(holdings);
  if (holdings.latest()) return 0;
  if (!holdings.wanted) throw Problem(code::not_found, url + " holds nothing that can be restored");
  throw Problem(code::data_damaged,
                fmt::format("Object {} of {} is missing, so the latest moment cannot be restored",
                            Chain::missing_before(*holdings.wanted->link), holdings.wanted->chain->branch().text()),
                "Earlier ones can, with --at.");
}

std::optional<std::int64_t> number_asked_for(const Arguments& arguments) {
  const auto text = arguments.get("--moment");
  if (!text) return std::nullopt;
  if (arguments.has("--at")) throw UsageError("Give --at or --moment, not both");
  if (const auto number = parse_integer(*text); number > 0) return number;
  throw UsageError("--moment must be a number that outboxd replica status lists, not " + quote(*text));
}

}  // namespace

Config load_config_for_replica(Arguments arguments, const std::string& url) {
  arguments.values["--replica-url"] = {url};
  return Config::load_for_data(arguments, url.starts_with("s3:") ? "replica" : "");
}

std::optional<WallTime> moment_asked_for(const Arguments& arguments) {
  const auto text = arguments.get("--at");
  if (!text) return std::nullopt;
  if (const auto time = parse_time(*text)) return time;
  throw UsageError("--at must be a time such as 2026-03-14T09:30:00Z, not " + quote(*text));
}

RestoredMoment fetch_from_replica(const Arguments& arguments, const Config& config, const std::string& path,
                                  bool salvages) {
  FetchProgress progress;
  RestoredMoment restored = fetch_database(
      *open_replica(config), KeyRing::read(config.key_file),
      {.path = path,
       .at = moment_asked_for(arguments),
       .branch = arguments.get("--branch").value_or(""),
       .on_progress = [&](auto done, auto total) { progress.show(done, std::max<std::int64_t>(1, total)); },
       .offers_another = true,
       .salvages = salvages,
       .connections = connections_to(config),
       .number = number_asked_for(arguments)});
  Database database(path, Database::Access::read_write);
  take_over_replica(database, restored, system_random());
  return restored;
}

std::string describe_moment(const RestoredMoment& restored) {
  std::string lines = fmt::format("That is the data as it was at {}.\n", format_time(restored.at));
  for (const std::string& remark : restored.remarks) lines += remark + '\n';
  return lines;
}

Past recall_from_replica(const Config& config, const std::string& lineage,
                         const std::optional<RestoredMoment>& restored) try {
  return recall_past(*open_replica(config), KeyRing::read(config.key_file),
                     {lineage, restored, connections_to(config)});
} catch (const Problem& problem) {
  if (restored) throw;
  return without_replica(problem);
}

Past without_replica(const Problem& problem) {
  fmt::print(stderr, "The replica cannot be read: {}\n", problem.what());
  return {.is_whole = false};
}

Command replica_command() {
  return {.name = "replica",
          .help = "Look into the continuous copy off the box",
          .examples = {"outboxd replica status --config /etc/outboxd/outboxd.toml"},
          .subcommands = {{.name = "status",
                           .help = "List the moments that can be restored, whether the server runs or not",
                           .examples = {"outboxd replica status --config /etc/outboxd/outboxd.toml",
                                        "outboxd replica status file:///mnt/stick/till-3 --json"},
                           .options = folder_options({{"URL", "URL", "The replica, if not the configuration's"},
                                                      {"--json", "", "Print JSON instead of a table"}}),
                           .run = status},
                          drill_command()}};
}

}  // namespace outboxd
