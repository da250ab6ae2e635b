#include <fmt/core.h>

#include "base/text.hpp"
#include "cli/client_commands.hpp"
#include "cli/terminal.hpp"

namespace outboxd {
namespace {

std::vector<std::string> cells_of(JsonView peer) {
  std::string state = peer["silent"].is_true() ? "silent" : shown(peer["state"]);
  if (!peer["conflict"].is(JsonType::null)) state = "conflict";
  std::string alerts;
  for (const JsonView alert : peer["alerts"].elements()) alerts += (alerts.empty() ? "" : ", ") + shown(alert["name"]);
  return {shown(peer["name"]),    shown(peer["box"]),       shown(peer["version"]),       state,
          shown(peer["backlog"]), shown(peer["last_seen"]), alerts.empty() ? "-" : alerts};
}

int list(const Arguments& arguments) {
  return print_list(arguments, {.path = "/v1/peers",
                                .headings = {"NAME", "BOX", "VERSION", "STATE", "BACKLOG", "LAST SEEN", "ALERTS"},
                                .cells = cells_of,
                                .nothing = "No box reports to this one."});
}

int forget(const Arguments& arguments) {
  const std::string name = arguments.get("NAME").value();
  const JsonText reply = Client(arguments).call("DELETE", "/v1/peers/" + percent_encode(name));
  if (!print_if_json(arguments, reply)) fmt::print("Forgot {}. Its records stay.\n", name);
  return 0;
}

}  // namespace

Command peers_command() {
  return {.name = "peers",
          .help = "List the boxes that mirror to this one or follow it, or forget one",
          .examples = {"outboxd peers", "outboxd peers forget shop1"},
          .options = list_options(),
          .run = list,
          .subcommands = {{.name = "list",
                           .help = "List them, with how each was when it last reported",
                           .examples = {"outboxd peers list --json"},
                           .options = list_options(),
                           .run = list},
                          {.name = "forget",
                           .help = "End its alerts, and accept the next box that comes with its token",
                           .examples = {"outboxd peers forget shop1"},
                           .options = reply_options({{"NAME", "NAME", "That of its token", true}}),
                           .run = forget}}};
}

}  // namespace outboxd
