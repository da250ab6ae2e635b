#include <fmt/core.h>

#include <thread>
#include <utility>

#include "base/text.hpp"
#include "cli/client_commands.hpp"
#include "cli/long_jobs.hpp"
#include "cli/terminal.hpp"

namespace outboxd {
namespace {

std::string collection_in(const Arguments& arguments) { return percent_encode(arguments.get("COLLECTION").value()); }

int list(const Arguments& arguments) {
  const auto cells = [](JsonView item) {
    return std::vector{shown(item["id"]), shown(item["updated_at"]), shown(item["data"])};
  };
  return print_list(arguments, {.path = "/v1/records/" + collection_in(arguments),
                                .query = query_of(arguments, {"--where", "--tz", "--sort", "--prefix"}),
                                .headings = {"ID", "UPDATED", "DATA"},
                                .cells = cells,
                                .nothing = "No record matches."});
}

int aggregate(const Arguments& arguments) {
  const std::string query = query_of(arguments, {"--where", "--tz", "--group-by", "--sum", "--avg", "--min", "--max"});
  const JsonText reply = Client(arguments).get(fmt::format(
      "/v1/aggregate/{}?skip_invalid={}{}", collection_in(arguments), arguments.has("--skip-invalid"), query));
  if (print_if_json(arguments, reply)) return 0;
  Table table;
  bool is_first = true;
  for (const JsonView item : reply.view()["items"].elements()) {
    std::vector<std::string> headings;
    std::vector<std::string> cells;
    for (const auto& [part, content] : item.members()) {
      if (part.string() == "left_out") continue;
      if (!content.is(JsonType::object)) {
        headings.push_back(part.string());
        cells.push_back(shown(content));
      }
      for (const auto& [field, value] : content.members()) {
        headings.push_back(part.string() == "group" ? field.string()
                                                    : fmt::format("{}({})", part.string(), field.string()));
        cells.push_back(shown(value));
      }
    }
    if (std::exchange(is_first, false)) table.add(headings);
    table.add(cells);
  }
  is_first ? print_out("No record matches.\n") : table.print();
  if (const auto left_out = reply.view()["left_out"].integer().value_or(0); left_out > 0) {
    print_out(fmt::format("Left out {}.\n", counted(left_out, "invalid value")));
  }
  return 0;
}

JsonText exact_number(const std::string& flag, const std::string& text) {
  try {
    JsonText number = JsonText::parse(text);
    if (number.view().is(JsonType::number)) return number;
  } catch (const Problem&) {
    // It is refused below, by the flag's name.
  }
  throw UsageError(flag + " must be a number, such as -1 or 12.50");
}

int increment(const Arguments& arguments) {
  JsonWriter body;
  body.begin_object().key("ops").begin_array().begin_object().field("op", "increment");
  body.field("collection", arguments.get("COLLECTION"))
      .field("id", arguments.get("ID"))
      .field("field", arguments.get("FIELD"));
  body.field("by", exact_number("--by", arguments.get("--by").value_or("1")))
      .field("create", arguments.has("--create"));
  for (const std::string flag : {"--min", "--max"}) {
    if (const auto text = arguments.get(flag)) body.field(flag.substr(2), exact_number(flag, *text));
  }
  const JsonText reply =
      Client(arguments).call("POST", "/v1/transactions", body.end_object().end_array().end_object().take());
  const JsonText receipt(reply.view()["results"].elements().at(0));
  const auto value = receipt.view().find("value");
  if (!print_if_json(arguments, receipt)) print_out((value ? shown(*value) : "Done.") + '\n');
  return 0;
}

int erase(const Arguments& arguments) {
  const Client client(arguments);
  const JsonText receipt = client.call("DELETE", fmt::format("/v1/records/{}/{}?erase=true", collection_in(arguments),
                                                             percent_encode(arguments.get("ID").value())));
  const bool waits = arguments.has("--wait");
  while (waits && client.get("/v1/status").view()["erasures_pending"].integer() > 0) std::this_thread::sleep_for(200ms);
  if (print_if_json(arguments, receipt)) return 0;
  print_out(fmt::format("Erased {}/{}. {}\n", shown(receipt.view()["collection"]), shown(receipt.view()["id"]),
                        waits ? "The files are wiped." : "The files are being wiped."));
  return 0;
}

}  // namespace

Command records_command() {
  const Option collection{"COLLECTION", "NAME", "The collection", true};
  return {
      .name = "records",
      .help = "Query, total, patch or delete records, count up or down in one, or erase one",
      .examples = {R"(outboxd records list orders --where '{"total":{"gte":100}}' --sort=-total)"},
      .subcommands = {
          {.name = "list",
           .help = "List the records that match, in order",
           .examples = {R"(outboxd records list orders --where '{"till":3}' --sort=-@created_at --limit 10)"},
           .options = list_options({collection,
                                    where_option(),
                                    zone_option(),
                                    sort_option(),
                                    {"--prefix", "TEXT", "Only ids that start with this"}}),
           .run = list},
          {.name = "aggregate",
           .help = "Count the records that match, and add up their fields exactly",
           .examples = {"outboxd records aggregate orders --group-by till --sum total",
                        "outboxd records aggregate orders --group-by @created_at:day --avg total --tz Europe/Berlin"},
           .options =
               reply_options({collection,
                              where_option(),
                              zone_option(),
                              {"--group-by", "FIELDS", "One row for each value of these, or as in at:day for each day"},
                              {"--sum", "FIELDS", "Add these up"},
                              {"--avg", "FIELDS", "Take the average of these"},
                              {"--min", "FIELDS", "Take the least of these"},
                              {"--max", "FIELDS", "Take the greatest of these"},
                              {"--skip-invalid", "", "Leave out the values that a total cannot take, and count them"}}),
           .run = aggregate},
          {.name = "increment",
           .help = "Add to a number in a record, and print the result",
           .examples = {"outboxd records increment stock tea left --by=-1 --min 0"},
           .options = reply_options({collection,
                                     {"ID", "TEXT", "The record", true},
                                     {"FIELD", "PATH", "The number's dotted path", true},
                                     {"--by", "NUMBER", "How much to add (1)"},
                                     {"--min", "NUMBER", "Refuse a result below this"},
                                     {"--max", "NUMBER", "Refuse a result above this"},
                                     {"--create", "", "Make the record if it is missing"}}),
           .run = increment},
          bulk_patch_command(),
          bulk_delete_command(),
          {.name = "erase",
           .help = "Erase a record for good: from its events, the search index and every file",
           .examples = {"outboxd records erase customers 7 --wait"},
           .options = reply_options({collection,
                                     {"ID", "TEXT", "The record, which may have been deleted already", true},
                                     {"--wait", "", "Return once no erasure is pending"}}),
           .run = erase}}};
}

}  // namespace outboxd
