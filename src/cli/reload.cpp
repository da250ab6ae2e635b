#include <fmt/core.h>

#include <csignal>

#include "app/config.hpp"
#include "app/control_socket.hpp"
#include "app/environment.hpp"
#include "base/text.hpp"
#include "cli/client.hpp"

namespace outboxd {
namespace {

DataFolder folder_of_server(const Arguments& arguments) try {
  return Config::load_for_data(arguments).store.folder;
} catch (const Problem&) {
  // systemd names the server, which should raise its alert about a file too bad to say where the data is.
  if (const auto id = parse_integer(variable("MAINPID")).value_or(0); id > 0) kill(static_cast<pid_t>(id), SIGHUP);
  throw;
}

int reload(const Arguments& arguments) {
  const DataFolder folder = folder_of_server(arguments);
  try {
    const ControlAddress address(folder);
    Client(ClientSettings{.url = "http://localhost", .unix_socket = address.path()}).call("POST", "/reload");
  } catch (const NoReply&) {
    throw Problem(code::storage_error, "No server answers on control.sock in " + folder.path,
                  "Name a running server's data folder with --data-dir, and run this as its user or as root.");
  }
  fmt::print("Reloaded the configuration.\n");
  return 0;
}

}  // namespace

Command reload_command() {
  return {.name = "reload",
          .help = "Have the server read its configuration again, and say whether that worked",
          .examples = {"outboxd reload --config /etc/outboxd/outboxd.toml"},
          .options = folder_options(),
          .run = reload};
}

}  // namespace outboxd
