#include <fmt/core.h>

#include <thread>

#include "base/problem.hpp"
#include "base/text.hpp"
#include "cli/client_commands.hpp"
#include "cli/replica.hpp"
#include "cli/terminal.hpp"

namespace outboxd {
namespace {

/// Gives the drill's status once it has ended.
JsonText run_to_its_end(const Arguments& arguments) {
  Client client(arguments);
  JsonText drill = client.call("POST", "/v1/replica/drill", "{}");
  ProgressBar bar;
  while (drill.view()["running"].is_true()) {
    const auto percent = drill.view()["percent"].integer().value_or(0);
    bar.draw(percent < 100 ? "Restoring" : "Checking", percent, 100, "");
    std::this_thread::sleep_for(200ms);
    const JsonText status = client.call("GET", "/v1/status");
    drill = JsonText(status.view()["replica"]["drill"]);
  }
  return drill;
}

int run(const Arguments& arguments) {
  const JsonText reply = run_to_its_end(arguments);
  const JsonView drill = reply.view();
  const bool has_passed = drill["ok"].is_true();
  if (print_if_json(arguments, reply)) return has_passed ? 0 : 1;
  if (!has_passed) throw Problem(code::storage_error, "The drill failed: " + printable(drill["last_error"].string()));
  fmt::print("The replica restores {}, as of {}.\n", counted(drill["records"].integer().value_or(0), "record"),
             shown(drill["moment"]));
  return 0;
}

}  // namespace

Command drill_command() {
  return {.name = "drill",
          .help = "Have the running server restore the replica into scratch space, and check it",
          .examples = {"outboxd replica drill"},
          .options = reply_options(),
          .run = run};
}

}  // namespace outboxd
