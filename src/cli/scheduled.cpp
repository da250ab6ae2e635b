#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "cli/client_commands.hpp"
#include "cli/terminal.hpp"

namespace outboxd {
namespace {

int list(const Arguments& arguments) {
  const auto cells = [](JsonView item) {
    return std::vector{shown(item["key"]),  shown(item["deliver_at"]), shown(item["repeat"]),
                       shown(item["type"]), shown(item["subject"]),    shown(item["data"])};
  };
  return print_list(arguments, {.path = "/v1/scheduled",
                                .query = query_of(arguments, {"--type", "--subject"}),
                                .headings = {"KEY", "DUE", "REPEAT", "TYPE", "SUBJECT", "DATA"},
                                .cells = cells,
                                .nothing = "No such event is scheduled."});
}

int add(const Arguments& arguments) {
  const auto is_given = [&](const char* flag) { return arguments.has(flag); };
  if (std::ranges::count_if(std::array{"--deliver-at", "--delay", "--repeat"}, is_given) != 1) {
    throw UsageError("Give one of --deliver-at, --delay and --repeat");
  }
  JsonWriter body;
  body.begin_object().field("type", arguments.get("TYPE"));
  body.field("data", JsonText::parse(read_fields(arguments.get("DATA").value_or("{}"))));
  write_strings(body, arguments, {"--subject", "--key", "--deliver-at", "--delay", "--repeat", "--tz"});
  if (const auto report = arguments.get("--report")) body.field("report", JsonText::parse(read_fields(*report)));
  const JsonText reply = Client(arguments).call("POST", "/v1/events", body.end_object().take());
  if (print_if_json(arguments, reply)) return 0;
  print_out(fmt::format("Scheduled {} for {}.\n", shown(reply.view()["key"]), shown(reply.view()["deliver_at"])));
  return 0;
}

int cancel(const Arguments& arguments) {
  const JsonText reply =
      Client(arguments).call("DELETE", "/v1/scheduled/" + percent_encode(arguments.get("KEY").value()));
  if (!print_if_json(arguments, reply)) print_out(fmt::format("Cancelled {}.\n", shown(reply.view()["key"])));
  return 0;
}

}  // namespace

Command scheduled_command() {
  return {
      .name = "scheduled",
      .help = "List, add or cancel events that go out later",
      .examples = {"outboxd scheduled", "outboxd scheduled add till.close --delay 8h --key closing"},
      .options = list_options(),
      .run = list,
      .subcommands = {
          {.name = "list",
           .help = "List them, soonest first",
           .examples = {"outboxd scheduled list --subject orders/1042"},
           .options = list_options({{"--type", "PATTERN", "Only events of such a type"},
                                    {"--subject", "SUBJECT", "Only events about this"}}),
           .run = list},
          {.name = "add",
           .help = "Schedule one, in the place of any with the same key",
           .examples =
               {R"(outboxd scheduled add offer.ends '{"sku":"tea"}' --deliver-at 2031-03-14T18:00:00Z)",
                R"(outboxd scheduled add till.takings --repeat '0 22 * * *' --report '{"collection":"orders","sum":["total"]}')"},
           .options =
               reply_options({{"TYPE", "TYPE", "The event's type", true},
                              {"DATA", "JSON", "Its data: an object, a file, or - for standard input ({})"},
                              {"--deliver-at", "TIME", "When it goes out, as an RFC 3339 time"},
                              {"--delay", "DURATION", "Or how long from now"},
                              {"--repeat", "CRON", "Or at each of these times, such as '0 22 * * *'"},
                              {"--tz", "ZONE", "The time zone of those (the server's)"},
                              {"--report", "JSON", "Totals of new records to add to its data: an object, or a file"},
                              {"--key", "KEY", "To replace or cancel it by (one is made up)"},
                              {"--subject", "SUBJECT", "What it is about"}}),
           .run = add},
          {.name = "cancel",
           .help = "Withdraw one",
           .examples = {"outboxd scheduled cancel closing"},
           .options = reply_options({{"KEY", "KEY", "Its key", true}}),
           .run = cancel},
      }};
}

}  // namespace outboxd
