#include <fmt/core.h>

#include "base/text.hpp"
#include "cli/client_commands.hpp"
#include "cli/terminal.hpp"

namespace outboxd {
namespace {

int list(const Arguments& arguments) {
  const auto cells = [](JsonView item) -> std::vector<std::string> {
    const char* unless_lost = item["damaged"].is_true() ? "damaged" : "mended";
    return {shown(item["found_at"]), item["lost"].is_true() ? "lost" : unless_lost, printable(item["detail"].string())};
  };
  return print_list(arguments, {.path = "/v1/damage",
                                .headings = {"FOUND AT", "STATE", "DETAIL"},
                                .cells = cells,
                                .nothing = "No damage is known."});
}

int clear(const Arguments& arguments) {
  const JsonText reply = Client(arguments).call("POST", "/v1/damage/clear", "{}");
  if (print_if_json(arguments, reply)) return 0;
  fmt::print("Cleared {}.\n", counted(reply.view()["cleared"].integer().value_or(0), "loss", "losses"));
  return 0;
}

}  // namespace

Command damage_command() {
  return {.name = "damage",
          .help = "List what was found damaged on the disk, or clear the alert data_lost",
          .examples = {"outboxd damage", "outboxd damage clear"},
          .options = list_options(),
          .run = list,
          .subcommands = {{.name = "list",
                           .help = "List what was mended and what is lost",
                           .examples = {"outboxd damage list --json"},
                           .options = list_options(),
                           .run = list},
                          {.name = "clear",
                           .help = "Accept the losses, and empty the list",
                           .examples = {"outboxd damage clear"},
                           .options = reply_options(),
                           .run = clear}}};
}

}  // namespace outboxd
