#include <algorithm>

#include "base/text.hpp"
#include "cli/client_commands.hpp"
#include "cli/terminal.hpp"

namespace outboxd {
namespace {

void add_fields(Table& table, JsonView fields, const std::string& prefix = "") {
  for (const JsonView field : fields.elements()) {
    const std::string name = prefix + shown(field["name"]);
    table.add({name, shown(field["type"]) + (field["secret"].is_true() ? ", secret" : ""),
               field["required"].is_true() ? "required" : shown(field["default"]), shown(field["help"])});
    add_fields(table, field["fields"], name + '.');
  }
}

int describe(const Arguments& arguments, const std::vector<JsonView>& kinds, const std::string& name) {
  const auto kind = std::ranges::find(kinds, name, [](JsonView each) { return each["name"].string(); });
  if (kind == kinds.end()) {
    throw Problem(code::not_found, "There is no kind called " + quote(name), "`outboxd kinds` lists them.");
  }
  if (print_if_json(arguments, JsonText(*kind))) return 0;
  Table table;
  table.add({"FIELD", "TYPE", "DEFAULT", "MEANING"});
  add_fields(table, (*kind)["fields"]);
  table.print();
  return 0;
}

int run(const Arguments& arguments) {
  const JsonText reply = Client(arguments).get("/v1/kinds");
  const auto kinds = reply.view()[arguments.has("--sources") ? "sources" : "items"].elements();
  if (const auto name = arguments.get("KIND")) return describe(arguments, kinds, *name);
  if (print_if_json(arguments, reply)) return 0;
  Table table;
  table.add({"KIND", "WHAT IT GIVES"});
  for (const JsonView kind : kinds) table.add({shown(kind["name"]), shown(kind["about"])});
  table.print();
  return 0;
}

}  // namespace

Command kinds_command() {
  return {.name = "kinds",
          .help = "List the kinds of destination or source, or the fields of one",
          .examples = {"outboxd kinds", "outboxd kinds webhook"},
          .options = reply_options(
              {{"KIND", "KIND", "Show this kind's fields"}, {"--sources", "", "The kinds of source instead"}}),
          .run = run};
}

}  // namespace outboxd
