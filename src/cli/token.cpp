#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "app/config.hpp"
#include "app/control_socket.hpp"
#include "auth/tokens.hpp"
#include "base/text.hpp"
#include "cli/client.hpp"
#include "cli/terminal.hpp"
#include "store/schema.hpp"
#include "store/tokens.hpp"

namespace outboxd {
namespace {

/// The folder may be held by a server that is starting or stopping, or by another command.
constexpr auto patience = 15s;

StoreSettings existing_store(const Arguments& arguments) {
  StoreSettings settings = Config::load(arguments).store;
  if (access(settings.folder.database().c_str(), R_OK) != 0) {
    const int cause = errno;
    throw Problem(code::storage_error, fmt::format("Cannot read {}: {}", settings.folder.database(), error_text(cause)),
                  "Name the server's data folder with --data-dir, and run this as the server's user.");
  }
  return settings;
}

/// Files that root made in the server's folder would lock the server out.
void refuse_foreign_folder(const DataFolder& folder) {
  struct stat facts {};
  if (geteuid() == 0 && stat(folder.path.c_str(), &facts) == 0 && facts.st_uid != 0) {
    throw Problem(code::storage_error, "The data folder " + folder.path + " is another user's, and has no data yet",
                  "Start the server first, or run this as the folder's owner.");
  }
}

/// Makes a change ourselves if the folder is free, and through its server if not.
void change(const StoreSettings& settings, const std::function<void(Tokens&)>& directly,
            const std::function<void(const Client&)>& by_server) {
  for (const auto deadline = std::chrono::steady_clock::now() + patience;; std::this_thread::sleep_for(50ms)) {
    if (const auto lock = FolderLock::try_take(settings.folder)) {
      if (!path_exists(settings.folder.database())) refuse_foreign_folder(settings.folder);
      Store store(settings, system_clock(), system_random());
      // A database with no queue beside it would be taken for a restored one.
      if (store.is_new()) make_folder(settings.folder.queue());
      Tokens tokens(store, system_random());
      directly(tokens);
      return;
    }
    try {
      const ControlAddress address(settings.folder);
      by_server(Client(ClientSettings{.url = "http://localhost", .unix_socket = address.path()}));
      return;
    } catch (const NoReply&) {
      if (std::chrono::steady_clock::now() < deadline) continue;
      throw Problem(code::storage_error,
                    "The data folder " + settings.folder.path + " is in use, and no server answers on its control.sock",
                    "Run this as the server's user, look at the server's log, or stop the server and try again.");
    }
  }
}

std::string read_name(const Arguments& arguments) {
  std::string name = arguments.get("NAME").value();
  if (!is_name(name)) throw UsageError(quote(name) + " is not a valid token name: use 1 to 64 letters, digits, _ or -");
  return name;
}

int create(const Arguments& arguments) {
  const std::string name = read_name(arguments);
  const auto scope = parse_scope(arguments.get("--scope").value());
  if (!scope) throw UsageError("--scope must be read, write or admin");
  std::string token;
  change(
      Config::load(arguments).store, [&](Tokens& tokens) { token = tokens.create(name, *scope); },
      [&](const Client& server) {
        JsonWriter body;
        body.begin_object().field("name", name).field("scope", name_of(*scope)).end_object();
        token = server.call("POST", "/tokens", body.take()).view()["token"].string();
      });
  fmt::print("{}\n", token);
  if (std::fflush(stdout) != 0) {
    throw Problem(code::storage_error, "Cannot print the token: " + error_text(errno), "Revoke it, and make it again.");
  }
  fmt::print(stderr, "Made the token {} with the scope {}. It is shown only this once.\n", name, name_of(*scope));
  return 0;
}

int revoke(const Arguments& arguments) {
  const std::string name = read_name(arguments);
  change(
      existing_store(arguments), [&](Tokens& tokens) { tokens.revoke(name); },
      [&](const Client& server) { server.call("DELETE", "/tokens/" + name); });
  fmt::print("Revoked the token {}.\n", name);
  return 0;
}

void print_json(const std::vector<StoredToken>& tokens) {
  JsonWriter out;
  out.begin_object().key("items").begin_array();
  for (const StoredToken& token : tokens) {
    out.begin_object().field("name", token.name).field("scope", token.scope);
    out.field("created_at", token.created_at).end_object();
  }
  fmt::print("{}\n", out.end_array().end_object().take());
}

void print_table(const std::vector<StoredToken>& tokens) {
  Table table;
  table.add({"NAME", "SCOPE", "CREATED"});
  for (const StoredToken& token : tokens) table.add({token.name, token.scope, format_time(token.created_at)});
  table.print();
}

int list(const Arguments& arguments) {
  constexpr std::int64_t first_version_with_tokens = 2;
  Database database(existing_store(arguments).folder.database(), Database::Access::read_only);
  std::vector<StoredToken> tokens;
  if (checked_version(database) >= first_version_with_tokens) tokens = load_tokens(database);
  if (arguments.has("--json")) {
    print_json(tokens);
  } else if (tokens.empty()) {
    fmt::print("There are no tokens. Make one with: outboxd token create NAME --scope admin\n");
  } else {
    print_table(tokens);
  }
  return 0;
}

}  // namespace

Command token_command() {
  const Option name{"NAME", "TEXT", "What the token is for, such as till-3", true};
  const Option scope{"--scope", "SCOPE", "read; write (also records and events); admin (everything)", true};
  return {.name = "token",
          .help = "Make, list and revoke API tokens, whether the server runs or not",
          .examples = {"outboxd token create till-3 --scope write --data-dir /var/lib/outboxd"},
          .subcommands = {{.name = "create",
                           .help = "Print a new token, which is never shown again",
                           .examples = {"export OUTBOXD_TOKEN=$(outboxd token create me --scope admin)"},
                           .options = folder_options({name, scope}),
                           .run = create},
                          {.name = "list",
                           .help = "List the tokens' names and scopes",
                           .examples = {"outboxd token list --data-dir /var/lib/outboxd"},
                           .options = folder_options({{"--json", "", "Print JSON"}}),
                           .run = list},
                          {.name = "revoke",
                           .help = "Refuse a token from now on, and end its open streams",
                           .examples = {"outboxd token revoke till-3"},
                           .options = folder_options({name}),
                           .run = revoke}}};
}

}  // namespace outboxd
