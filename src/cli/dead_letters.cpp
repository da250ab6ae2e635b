#include "cli/client_commands.hpp"
#include "cli/terminal.hpp"

namespace outboxd {
namespace {

int list(const Arguments& arguments) {
  const auto cells = [](JsonView item) -> std::vector<std::string> {
    const JsonView event = item["event"];
    return {shown(item["id"]),
            shown(item["destination"]),
            shown(event["type"]),
            shown(event["subject"]),
            shown(item["attempt_count"]),
            shown(item["dead_at"]),
            (item["superseded"].is_true() ? "(superseded) " : "") + shown(item["last_error"])};
  };
  return print_list(arguments,
                    {.path = "/v1/dead-letters",
                     .query = query_of(arguments, {"--destination"}),
                     .headings = {"ID", "DESTINATION", "TYPE", "SUBJECT", "ATTEMPTS", "DEAD AT", "LAST ERROR"},
                     .cells = cells,
                     .nothing = "There are no dead letters."});
}

int settle(const Arguments& arguments, const CountedAction& action) {
  JsonWriter body;
  write_strings(body.begin_object(), arguments, {"--destination"});
  if (arguments.has("ID")) body.field("ids", arguments.values.at("ID"));
  return run_counted(arguments, action, body);
}

int redrive(const Arguments& arguments) {
  return settle(arguments, {"/v1/dead-letters/redrive", "redriven", "Redrove", "Would redrive", "dead letter"});
}

int discard(const Arguments& arguments) {
  if (!arguments.has("ID") && !arguments.has("--destination")) {
    throw UsageError("Say which dead letters to discard: give their ids, or --destination");
  }
  return settle(arguments, {"/v1/dead-letters/discard", "discarded", "Discarded", "Would discard", "dead letter"});
}

}  // namespace

Command dead_letters_command() {
  const Option destination{"--destination", "NAME", "Only this destination's"};
  const auto choice = reply_options(
      {{"ID", "ID", "Only these dead letters", false, true}, destination, dry_run_option(), through_option()});
  return {.name = "dead-letters",
          .help = "List, redrive or discard the deliveries that were given up on",
          .examples = {"outboxd dead-letters", "outboxd dead-letters redrive --destination erp"},
          .options = list_options(),
          .run = list,
          .subcommands = {
              {.name = "list",
               .help = "List them; --json includes each whole event",
               .examples = {"outboxd dead-letters list --destination erp"},
               .options = list_options({destination}),
               .run = list},
              {.name = "redrive",
               .help = "Send them again: all, unless some are named",
               .examples = {"outboxd dead-letters redrive --dry-run", "outboxd dead-letters redrive dl_7 dl_8"},
               .options = choice,
               .run = redrive},
              {.name = "discard",
               .help = "Delete them for good",
               .examples = {"outboxd dead-letters discard --destination erp --dry-run",
                            "outboxd dead-letters discard --destination erp --through 17"},
               .options = choice,
               .run = discard},
          }};
}

}  // namespace outboxd
