#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "app/config.hpp"
#include "app/control_socket.hpp"
#include "auth/stored_tokens.hpp"
#include "auth/tokens.hpp"
#include "base/crypto.hpp"
#include "base/text.hpp"
#include "cli/client.hpp"
#include "cli/terminal.hpp"
#include "repair/opening.hpp"
#include "store/migrations/as_if_upgraded.hpp"

namespace outboxd {
namespace {

/// The folder may be held by a server that is starting or stopping, or by another command.
constexpr auto patience = 15s;

Config config_with_tokens(const Arguments& arguments) {
  Config config = Config::load_for_data(arguments);
  config.demand("tokens");
  return config;
}

Config existing_box(const Arguments& arguments) {
  Config config = config_with_tokens(arguments);
  const StoreSettings& settings = config.store;
  if (access(settings.folder.database().c_str(), R_OK) != 0) {
    const int cause = errno;
    throw Problem(code::storage_error, fmt::format("Cannot read {}: {}", settings.folder.database(), error_text(cause)),
                  "Name the server's data folder with --data-dir, and run this as the server's user.");
  }
  return config;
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
void change(const Config& config, const std::function<void(Tokens&)>& directly,
            const std::function<void(const Client&)>& by_server) {
  StoreSettings settings = config.store;
  settings.needs_key = false;
  for (const auto deadline = std::chrono::steady_clock::now() + patience;; std::this_thread::sleep_for(50ms)) {
    if (const auto lock = FolderLock::try_take(settings.folder)) {
      if (!path_exists(settings.folder.database())) refuse_foreign_folder(settings.folder);
      make_fit_to_open(settings, system_clock().wall());
      Store store(settings, system_clock(), system_random());
      // A database with no queue beside it would be taken for a restored one.
      if (store.is_new()) {
        make_folder(settings.folder.queue());
        fmt::print(stderr, "Made a new data folder in {}. For a box that has one, give its --data-dir or --config.\n",
                   settings.folder.path);
      }
      Tokens tokens(store, system_random());
      tokens.apply_file(config.tokens);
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

/// As the fields that `read_token_terms` reads.
JsonText read_terms(const Arguments& arguments) {
  if (arguments.has("--scope") && arguments.has("--allow")) throw UsageError("Give --scope or --allow, not both");
  if (!arguments.has("--scope") && !arguments.has("--allow")) throw UsageError("--scope is required, or else --allow");
  JsonWriter terms;
  terms.begin_object().field("name", read_name(arguments));
  if (const auto scope = arguments.get("--scope")) {
    if (!parse_scope(*scope)) throw UsageError("--scope must be read, write or admin");
    terms.field("scope", scope);
  } else {
    terms.field("allow", arguments.values.at("--allow"));
  }
  if (const auto text = arguments.get("--expires")) {
    const auto lifetime = parse_duration(*text);
    const auto end = lifetime ? system_clock().wall() + *lifetime : parse_time(*text);
    if (!end || *end <= system_clock().wall())
      throw UsageError("--expires must be a duration such as 90d, or a time to come");
    terms.field("expires_at", end).field("ends_by_calendar", lifetime.has_value());
  }
  return terms.end_object().take_json();
}

StoredToken checked_terms(const JsonText& terms) try {
  Fields fields(terms.view());
  return read_token_terms(fields.required_string("name"), fields);
} catch (const Problem& problem) {
  throw UsageError(fmt::format("--{}. {}", problem.what(), problem.hint));
}

std::string rights_of(const StoredToken& token) {
  return token.allow.empty() ? token.scope : join({token.allow.begin(), token.allow.end()}, " ");
}

void print_token(const std::string& token) {
  fmt::print("{}\n", token);
  if (std::fflush(stdout) != 0) {
    throw Problem(code::storage_error, "Cannot print the token: " + error_text(errno), "Revoke it, and make it again.");
  }
}

int create(const Arguments& arguments) {
  const JsonText json = read_terms(arguments);
  const StoredToken terms = checked_terms(json);
  std::string token;
  change(
      config_with_tokens(arguments),
      [&](Tokens& tokens) { token = tokens.create(terms, json.view()["ends_by_calendar"].is_true()); },
      [&](const Client& server) { token = server.call("POST", "/tokens", json.text()).view()["token"].string(); });
  print_token(token);
  fmt::print(stderr, "Made the token {} with the {} {}{}. It is shown only this once.\n", terms.name,
             terms.allow.empty() ? "scope" : "rights", rights_of(terms),
             terms.expires_at ? ", until " + format_time(*terms.expires_at) : "");
  return 0;
}

int generate(const Arguments& arguments) {
  const JsonText json = read_terms(arguments);
  const StoredToken terms = checked_terms(json);
  const std::string token = make_token(system_random());
  print_token(token);
  fmt::print(stderr, "[tokens.{}]\ndigest = \"{}\"\n", terms.name, hex_encode(sha256({token})));
  for (const auto& [key, value] : json.view().members()) {
    if (key.string() == "name" || key.string() == "ends_by_calendar") continue;
    fmt::print(stderr, "{} = {}\n", key.string(), value.text());
  }
  return 0;
}

int revoke(const Arguments& arguments) {
  const std::string name = read_name(arguments);
  change(
      existing_box(arguments), [&](Tokens& tokens) { tokens.revoke(name); },
      [&](const Client& server) { server.call("DELETE", "/tokens/" + name); });
  fmt::print("Revoked the token {}.\n", name);
  return 0;
}

void print_json(const std::vector<StoredToken>& tokens) {
  JsonWriter out;
  out.begin_object().key("items").begin_array();
  for (const StoredToken& token : tokens) {
    out.begin_object().field("name", token.name).field("scope", token.allow.empty() ? token.scope : "narrow");
    out.field("created_at", token.from_file ? std::nullopt : std::optional(token.created_at));
    if (!token.allow.empty()) out.field("allow", token.allow);
    if (token.expires_at) out.field("expires_at", token.expires_at);
    if (token.from_file) out.field("managed_by", "file");
    out.end_object();
  }
  fmt::print("{}\n", out.end_array().end_object().take());
}

void print_table(const std::vector<StoredToken>& tokens) {
  Table table;
  const bool any_expires = std::ranges::any_of(tokens, [](const auto& token) { return token.expires_at.has_value(); });
  const auto add = [&](std::vector<std::string> cells) {
    if (!any_expires) cells.pop_back();
    table.add(cells);
  };
  add({"NAME", "SCOPE", "CREATED", "EXPIRES"});
  for (const StoredToken& token : tokens) {
    add({token.name, rights_of(token), token.from_file ? "in the file" : format_time(token.created_at),
         token.expires_at ? format_time(*token.expires_at) : "-"});
  }
  table.print();
}

int list(const Arguments& arguments) {
  const Config config = existing_box(arguments);
  Database database(config.store.folder.database(), Database::Access::read_only);
  const AsIfUpgraded upgraded(database);
  std::vector<StoredToken> tokens = load_tokens(database);
  tokens.insert(tokens.end(), config.tokens.begin(), config.tokens.end());
  const auto revoked = load_revocations(database, config.store.folder);
  std::erase_if(tokens, [&](const StoredToken& token) { return revoked.contains(token.digest); });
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
  const Option scope{"--scope", "SCOPE", "read; write (also records and events); admin (everything)"};
  const Option allow{
      "--allow", "RULE",
      "In place of a scope: COLLECTION:read, :create, :update, :delete or :mirror, TYPE_PATTERN:emit, or "
      "DESTINATION:pull",
      false, true};
  const Option expires{"--expires", "DURATION", "Refuse it after this long, such as 90d, or from this time on"};
  return {.name = "token",
          .help = "Make, list and revoke API tokens, whether the server runs or not",
          .examples = {"outboxd token create till-3 --scope write --data-dir /var/lib/outboxd"},
          .subcommands = {
              {.name = "create",
               .help = "Print a new token, which is never shown again",
               .examples = {"export OUTBOXD_TOKEN=$(outboxd token create me --scope admin)",
                            "outboxd token create till --allow orders:create --allow prices:read --expires 90d"},
               .options = folder_options({name, scope, allow, expires}),
               .run = create},
              {.name = "generate",
               .help = "Print a new token, and on standard error its table for a configuration file",
               .examples = {"outboxd token generate till --allow orders:create 2>>outboxd.toml"},
               .options = {name, scope, allow, expires},
               .run = generate},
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
