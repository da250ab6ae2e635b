#include "cli/client_commands.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <iostream>
#include <limits>

#include "base/files.hpp"
#include "base/text.hpp"
#include "cli/terminal.hpp"
#include "model/limits.hpp"
#include "model/record.hpp"

namespace outboxd {
namespace {

std::string api_name(const std::string& flag) {
  std::string name = flag.substr(2);
  std::ranges::replace(name, '-', '_');
  return name;
}

/// Visits up to `limit` items. Returns the cursor of what is left, or null.
JsonText visit_pages(const Client& client, const ListLayout& listing, std::int64_t limit,
                     const std::function<void(JsonView)>& visit) {
  JsonText cursor;
  do {
    const std::string from = cursor == JsonText() ? "" : "&cursor=" + percent_encode(cursor.view().string());
    const JsonText page = client.get(
        fmt::format("{}?limit={}{}{}", listing.path, std::min(limit, limits::page_items_max), listing.query, from));
    for (const JsonView item : page.view()["items"].elements()) {
      visit(item);
      --limit;
    }
    cursor = JsonText(page.view()["next_cursor"]);
  } while (limit > 0 && cursor != JsonText());
  return cursor;
}

}  // namespace

std::vector<Option> reply_options(std::vector<Option> own) {
  own.push_back({"--json", "", "Print JSON, for scripts"});
  return client_options(std::move(own));
}

std::vector<Option> list_options(std::vector<Option> own) {
  own.push_back({"--limit", "N", "List at most this many (100, or all with --json)"});
  return reply_options(std::move(own));
}

Option dry_run_option() { return {"--dry-run", "", "Only count them"}; }
Option through_option() {
  return {"--through", "N|now", "Leave out what came after a dry run, which prints this number"};
}
Option where_option() { return {"--where", "JSON", R"(Only records that match, as in {"total":{"gte":100}})"}; }
Option zone_option() { return {"--tz", "ZONE", "The time zone of dates, such as Europe/Berlin (the box's)"}; }

Option sort_option() { return {"--sort", "FIELDS", "Their order, as in --sort=-total,till (by id)"}; }

std::optional<std::int64_t> number_option(const Arguments& arguments, const std::string& flag, std::int64_t least) {
  const auto text = arguments.get(flag);
  if (!text) return std::nullopt;
  const auto number = parse_integer(*text);
  if (!number || *number < least) throw UsageError(fmt::format("{} must be a whole number, at least {}", flag, least));
  return number;
}

std::string query_of(const Arguments& arguments, std::initializer_list<std::string> flags) {
  std::string query;
  for (const std::string& flag : flags) {
    if (const auto value = arguments.get(flag)) query += fmt::format("&{}={}", api_name(flag), percent_encode(*value));
  }
  return query;
}

void write_strings(JsonWriter& out, const Arguments& arguments, std::initializer_list<std::string> flags) {
  for (const std::string& flag : flags) {
    if (const auto value = arguments.get(flag)) out.field(api_name(flag), *value);
  }
}

std::string read_fields(const std::string& given) {
  if (trim(given).starts_with('{')) return given;
  std::ifstream file;
  if (given != "-") file.open(given.starts_with('@') ? given.substr(1) : given, std::ios::binary);
  std::istream& in = given == "-" ? std::cin : file;
  // One byte past the limit, so that the server refuses it by name.
  std::string text(limits::action_bytes_max + 1, '\0');
  if (!in || in.read(text.data(), std::ssize(text)).bad()) {
    throw Problem(code::storage_error, "Cannot read the file of fields: " + error_text(errno),
                  "Give a JSON object, the path of a file that holds one, or - for standard input.");
  }
  text.resize(static_cast<std::size_t>(in.gcount()));
  return text;
}

bool print_if_json(const Arguments& arguments, const JsonText& reply) {
  if (arguments.has("--json")) print_out(reply.text() + '\n');
  return arguments.has("--json");
}

Option if_match_option() {
  return {"--if-match", "ETAG", "Only if its settings are still those that show printed this for"};
}

std::string tag_in(const Arguments& arguments) {
  const auto tag = arguments.get("--if-match");
  if (tag && !is_name(*tag)) throw UsageError("--if-match must be the etag that `show` prints");
  return tag ? '"' + *tag + '"' : "";
}

int print_settings(const Arguments& arguments, ClientRequest request) {
  std::string tag;
  request.etag = [&](std::string_view quoted) { tag = quoted; };
  const JsonText reply = Client(arguments).send(request);
  if (print_if_json(arguments, reply)) return 0;
  Table table;
  for (const JsonView part : {reply.view(), reply.view()["status"]}) {
    for (const JsonMember& member : part.members()) {
      const std::string key = member.key.string();
      const bool is_repeat = part.text() != reply.text() && reply.view().find(key);
      if (key != "status" && !is_repeat && !member.value.is(JsonType::null)) table.add({key, member.value.string()});
    }
  }
  std::erase(tag, '"');
  table.add({"etag", tag});
  table.print();
  return 0;
}

JsonText send_bounded(const Arguments& arguments, const std::string& target, JsonWriter& body) {
  const bool is_dry = arguments.has("--dry-run");
  if (arguments.get("--through").value_or("now") != "now") {
    body.field("through", number_option(arguments, "--through", 0));
  } else if (arguments.has("--through") || (is_dry && !arguments.has("--json"))) {
    body.field("through", "now");
  }
  return Client(arguments).call("POST", target, body.field("dry_run", is_dry).end_object().take());
}

void suggest_bound(const Arguments& arguments, const JsonText& reply) {
  if (!arguments.has("--dry-run")) return;
  fmt::print(stderr, "To leave out whatever comes meanwhile, put --through {} in place of --dry-run.\n",
             shown(reply.view()["through"]));
}

int run_counted(const Arguments& arguments, const CountedAction& action, JsonWriter& body) {
  const JsonText reply = send_bounded(arguments, action.target, body);
  if (print_if_json(arguments, reply)) return 0;
  const std::int64_t count = reply.view()[action.count].integer().value_or(0);
  print_out(fmt::format("{} {}.\n", arguments.has("--dry-run") ? action.would : action.did,
                        counted(count, action.one, action.many)));
  if (const std::int64_t superseded = reply.view()["superseded"].integer().value_or(0); superseded > 0) {
    print_out(fmt::format("{} {} unsent, so as not to overwrite a later version.\n",
                          arguments.has("--dry-run") ? "Would retire" : "Retired",
                          counted(superseded, action.one, action.many)));
  }
  suggest_bound(arguments, reply);
  return 0;
}

int print_list(const Arguments& arguments, const ListLayout& listing) {
  const Client client(arguments);
  const auto limit = number_option(arguments, "--limit", 1);
  std::int64_t items = 0;

  if (arguments.has("--json")) {
    // Printed as it comes, since a list of any length may be asked for.
    constexpr std::string_view opening = R"({"items":[)";
    const JsonText cursor =
        visit_pages(client, listing, limit.value_or(std::numeric_limits<std::int64_t>::max()),
                    [&](JsonView item) { print_out(std::string(items++ == 0 ? opening : ",").append(item.text())); });
    print_out(fmt::format("{}],\"next_cursor\":{}}}\n", items == 0 ? opening : "", cursor.text()));
    return 0;
  }

  Table table;
  table.add(listing.headings);
  const JsonText cursor = visit_pages(client, listing, limit.value_or(limits::page_items_default), [&](JsonView item) {
    table.add(listing.cells(item));
    ++items;
  });
  if (items == 0) {
    print_out(listing.nothing + '\n');
    return 0;
  }
  table.print();
  if (cursor != JsonText()) fmt::print(stderr, "These are the first {}. Use --limit to see more.\n", items);
  return 0;
}

}  // namespace outboxd
