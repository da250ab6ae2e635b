#include "base/text.hpp"
#include "cli/client_commands.hpp"
#include "cli/terminal.hpp"

namespace outboxd {
namespace {

int list(const Arguments& arguments) {
  const bool explains = arguments.has("--explain") || !arguments.has("--json");
  const auto cells = [](JsonView item) -> std::vector<std::string> {
    return {shown(item["destination"]),   shown(item["event_id"]),        shown(item["seq"]),
            shown(item["type"]),          shown(item["subject"]),         shown(item["state"]),
            shown(item["attempt_count"]), shown(item["next_attempt_at"]), shown(item["waiting"]["for"])};
  };
  return print_list(
      arguments,
      {.path = "/v1/deliveries",
       .query = query_of(arguments, {"--destination", "--state"}) + (explains ? "&explain=true" : ""),
       .headings = {"DESTINATION", "EVENT", "SEQ", "TYPE", "SUBJECT", "STATE", "ATTEMPTS", "NEXT TRY", "WAITS FOR"},
       .cells = cells,
       .nothing = "There are no such deliveries."});
}

int discard(const Arguments& arguments) {
  JsonWriter body;
  write_strings(body.begin_object(), arguments, {"--destination"});
  if (arguments.has("EVENT")) body.field("event_ids", arguments.values.at("EVENT"));
  if (const auto seq = parse_integer(arguments.get("--before").value_or(""))) {
    body.field("before", *seq);
  } else {
    write_strings(body, arguments, {"--before"});
  }
  return run_counted(
      arguments, {"/v1/deliveries/discard", "discarded", "Discarded", "Would discard", "delivery", "deliveries"}, body);
}

}  // namespace

Command deliveries_command() {
  return {.name = "deliveries",
          .help = "List or give up what is still owed",
          .examples = {"outboxd deliveries", "outboxd deliveries discard --destination erp --dry-run"},
          .options = list_options(),
          .run = list,
          .subcommands = {
              {.name = "list",
               .help = "List them",
               .examples = {"outboxd deliveries list --destination erp --state in_flight"},
               .options = list_options({{"--destination", "NAME", "Only this destination's"},
                                        {"--state", "STATE", "pending, in_flight or delayed"},
                                        {"--explain", "", "Say what each waits for in the JSON too"}}),
               .run = list},
              {.name = "discard",
               .help = "Give up a destination's owed deliveries: all, unless some are named",
               .examples = {"outboxd deliveries discard --destination erp --before 2026-03-14T00:00:00Z --dry-run"},
               .options = reply_options({{"EVENT", "ID", "Only those of these events", false, true},
                                         {"--destination", "NAME", "Whose deliveries", true},
                                         {"--before", "SEQ|TIME", "Only those before this seq or RFC 3339 time"},
                                         dry_run_option(),
                                         through_option()}),
               .run = discard},
          }};
}

}  // namespace outboxd
