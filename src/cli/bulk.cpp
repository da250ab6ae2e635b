#include <fmt/core.h>

#include "base/text.hpp"
#include "cli/long_jobs.hpp"
#include "cli/terminal.hpp"

namespace outboxd {
namespace {

int change(const Arguments& arguments, const std::string& method, std::string body, std::string_view done) {
  const Client client(arguments);
  const std::string collection = arguments.get("COLLECTION").value();
  const bool is_dry_run = arguments.has("--dry-run");
  const std::string target = fmt::format("/v1/records/{}?progress=true&all={}&dry_run={}{}", percent_encode(collection),
                                         arguments.has("--all"), is_dry_run,
                                         query_of(arguments, {"--where", "--tz", "--prefix", "--at-most"}));
  const JsonText reply = follow_job(client, {.method = method, .target = target, .body = std::move(body)}, "matched");
  if (print_if_json(arguments, reply)) return 0;
  print_out(fmt::format("{}: {} matched, {} {}{}.\n", printable(collection), shown(reply.view()["matched"]),
                        shown(reply.view()["changed"]), is_dry_run ? "would be " : "", done));
  return 0;
}

std::vector<Option> options_with(std::vector<Option> options) {
  options.insert(options.begin(), {"COLLECTION", "NAME", "The collection", true});
  options.insert(options.end(), {where_option(),
                                 zone_option(),
                                 {"--prefix", "TEXT", "Only ids that start with this"},
                                 {"--all", "", "Every record of the collection"},
                                 at_most_option("match"),
                                 dry_run_option()});
  return reply_options(std::move(options));
}

}  // namespace

Command bulk_delete_command() {
  return {.name = "delete",
          .help = "Delete the records that match",
          .examples = {R"(outboxd records delete orders --where '{"status":"void"}' --dry-run)",
                       "outboxd records delete drafts --all"},
          .options = options_with({}),
          .run = [](const Arguments& arguments) { return change(arguments, "DELETE", "", "deleted"); }};
}

Command bulk_patch_command() {
  return {.name = "patch",
          .help = "Set or remove fields in the records that match",
          .examples = {R"(outboxd records patch products '{"price":2.50}' --where '{"kind":"tea"}' --at-most 20)"},
          .options = options_with(
              {{"PATCH", "JSON", "A JSON merge patch, a file that holds one, or - for standard input", true}}),
          .run = [](const Arguments& arguments) {
            return change(arguments, "PATCH", read_fields(arguments.get("PATCH").value()), "changed");
          }};
}

}  // namespace outboxd
