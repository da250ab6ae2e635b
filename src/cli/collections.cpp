#include <fmt/core.h>

#include "base/text.hpp"
#include "cli/long_jobs.hpp"
#include "cli/terminal.hpp"

namespace outboxd {
namespace {

std::string target_of(const Arguments& arguments) {
  return "/v1/collections/" + percent_encode(arguments.get("NAME").value());
}

int print_collection(const Arguments& arguments, const JsonText& reply) {
  if (print_if_json(arguments, reply)) return 0;
  Table table;
  for (const auto& [name, value] : reply.view().members()) {
    if (!value.is(JsonType::null)) table.add({name.string(), value.string()});
  }
  table.print();
  return 0;
}

int list(const Arguments& arguments) {
  const auto cells = [](JsonView item) { return std::vector{shown(item["name"]), shown(item["records"])}; };
  return print_list(arguments, {.path = "/v1/collections",
                                .headings = {"NAME", "RECORDS"},
                                .cells = cells,
                                .nothing = "There are no collections."});
}

int show(const Arguments& arguments) {
  return print_collection(arguments, Client(arguments).get(target_of(arguments)));
}

int put(const Arguments& arguments) {
  const Client client(arguments);
  const std::string target = target_of(arguments) + '?' + query_of(arguments, {"--at-most"});
  const std::string settings = read_fields(arguments.get("SETTINGS").value());
  return print_collection(arguments, with_flags_in_hints([&] { return client.call("PUT", target, settings); }));
}

int remove(const Arguments& arguments) {
  const JsonText reply = Client(arguments).call("DELETE", target_of(arguments));
  if (!print_if_json(arguments, reply)) {
    print_out(fmt::format("Deleted the settings of {}. Its records stay.\n", shown(reply.view()["name"])));
  }
  return 0;
}

int set_next_id(const Arguments& arguments) {
  const JsonText body = json_object("next", number_option(arguments, "NUMBER", 1));
  return print_collection(arguments, Client(arguments).call("POST", target_of(arguments) + "/sequence", body.text()));
}

}  // namespace

Command collections_command() {
  const Option name{"NAME", "NAME", "The collection", true};
  return {.name = "collections",
          .help = "List collections, and set their indexes, unique fields, ids, schema and expiry",
          .examples = {"outboxd collections list"},
          .options = list_options(),
          .run = list,
          .subcommands = {
              {.name = "list",
               .help = "List the collections, and how many records each has",
               .examples = {"outboxd collections list"},
               .options = list_options(),
               .run = list},
              {.name = "show",
               .help = "Show one's settings, and how far its indexes are built",
               .examples = {"outboxd collections show orders"},
               .options = reply_options({name}),
               .run = show},
              {.name = "put",
               .help = "Replace one's settings",
               .examples = {R"(outboxd collections put orders '{"indexes":[["total"]],"ids":"sequence"}')",
                            R"(outboxd collections put readings '{"expire_after":"7d"}')"},
               .options = reply_options(
                   {name,
                    {"SETTINGS", "JSON", "A JSON object, a file that holds one, or - for standard input", true},
                    at_most_option("would expire at once (0)")}),
               .run = put},
              {.name = "delete",
               .help = "Delete one's settings, and keep its records",
               .examples = {"outboxd collections delete orders"},
               .options = reply_options({name}),
               .run = remove},
              {.name = "set-next-id",
               .help = "Say where one's sequence of ids goes on",
               .examples = {"outboxd collections set-next-id orders 5001"},
               .options = reply_options({name, {"NUMBER", "N", "The next number, unless a record has it", true}}),
               .run = set_next_id}}};
}

}  // namespace outboxd
