#include <fmt/core.h>

#include "base/text.hpp"
#include "cli/client_commands.hpp"
#include "cli/terminal.hpp"

namespace outboxd {
namespace {

std::string target_of(const Arguments& arguments, const std::string& action = {}) {
  return "/v1/sources/" + percent_encode(arguments.get("NAME").value()) + (action.empty() ? "" : "/" + action);
}

int send_and_say(const Arguments& arguments, const ClientRequest& request, std::string_view did) {
  const JsonText reply = Client(arguments).send(request);
  if (!print_if_json(arguments, reply)) print_out(fmt::format("{} {}.\n", did, shown(reply.view()["name"])));
  return 0;
}

int list(const Arguments& arguments) {
  const auto cells = [](JsonView item) -> std::vector<std::string> {
    const JsonView status = item["status"];
    return {shown(item["name"]),
            shown(item["kind"]),
            shown(status["state"]),
            shown(status["stored"]),
            shown(status["failed"]),
            shown(item["managed_by"]),
            shown(status.find("inbox").value_or(item["url"]))};
  };
  return print_list(arguments, {.path = "/v1/sources",
                                .headings = {"NAME", "KIND", "STATE", "STORED", "FAILED", "MANAGED BY", "ADDRESS"},
                                .cells = cells,
                                .nothing = "There are no sources. Add one with `outboxd sources put`."});
}

int show(const Arguments& arguments) { return print_settings(arguments, {.target = target_of(arguments)}); }

int put(const Arguments& arguments) {
  return print_settings(arguments, {.method = "PUT",
                                    .target = target_of(arguments),
                                    .body = read_fields(arguments.get("FIELDS").value()),
                                    .if_match = tag_in(arguments)});
}

int remove(const Arguments& arguments) {
  const auto at_most = number_option(arguments, "--at-most", 0);
  const std::string target = target_of(arguments) + (at_most ? fmt::format("?at_most={}", *at_most) : "");
  return send_and_say(arguments, {.method = "DELETE", .target = target, .if_match = tag_in(arguments)}, "Deleted");
}

int pause(const Arguments& arguments) {
  return send_and_say(arguments, {.method = "POST", .target = target_of(arguments, "pause")}, "Paused");
}

int resume(const Arguments& arguments) {
  return send_and_say(arguments, {.method = "POST", .target = target_of(arguments, "resume")}, "Resumed");
}

int list_failed(const Arguments& arguments) {
  const auto cells = [](JsonView item) -> std::vector<std::string> {
    return {shown(item["id"]), shown(item["received_at"]), shown(item["subject"]), shown(item["attempts"]),
            shown(item["reason"])};
  };
  return print_list(arguments, {.path = target_of(arguments, "failed"),
                                .headings = {"ID", "RECEIVED AT", "SUBJECT", "ATTEMPTS", "REASON"},
                                .cells = cells,
                                .nothing = "It has no failed messages."});
}

/// An open object.
JsonWriter choice_in(const Arguments& arguments) {
  JsonWriter body;
  body.begin_object();
  if (!arguments.has("ID")) return body;
  body.key("ids").begin_array();
  for (const std::string& id : arguments.values.at("ID")) {
    if (!parse_integer(id)) throw UsageError("ID must be a number, as `outboxd sources failed` lists them");
    body.value(parse_integer(id));
  }
  body.end_array();
  return body;
}

int retry(const Arguments& arguments) {
  JsonWriter body = choice_in(arguments);
  const std::string target = target_of(arguments, "retry");
  if (arguments.has("--dry-run"))
    return run_counted(arguments, {target, "retried", "", "Would retry", "message"}, body);
  const JsonText reply = send_bounded(arguments, target, body);
  const JsonView counts = reply.view();
  if (!print_if_json(arguments, reply)) {
    print_out(fmt::format("Retried {}: {} stored, {} superseded, {} failed again.\n",
                          counted(counts["retried"].integer().value_or(0), "message"), shown(counts["stored"]),
                          shown(counts["superseded"]), shown(counts["failed"])));
  }
  return counts["failed"].integer() > 0 ? 1 : 0;
}

int discard(const Arguments& arguments) {
  JsonWriter body = choice_in(arguments);
  return run_counted(arguments, {target_of(arguments, "discard"), "discarded", "Discarded", "Would discard", "message"},
                     body);
}

}  // namespace

Command sources_command() {
  const Option name{"NAME", "NAME", "The source", true};
  const Option if_match = if_match_option();
  const auto choice =
      reply_options({name, {"ID", "ID", "Only these messages", false, true}, dry_run_option(), through_option()});
  return {
      .name = "sources",
      .help = "List, change and steer the places that records come from",
      .examples = {"outboxd sources", "outboxd sources failed stripe"},
      .options = list_options(),
      .run = list,
      .subcommands = {
          {"list", "List them", {"outboxd sources list --json"}, list_options(), list},
          {"show", "Show one's fields and state", {"outboxd sources show stripe"}, reply_options({name}), show},
          {"put",
           "Create or replace one",
           {R"(outboxd sources put stripe '{"kind":"webhook","verify":"stripe","secret":"whsec_1","collection":"payments"}')"},
           reply_options({name,
                          {"FIELDS", "JSON", "A JSON object, a file that holds one, or - for standard input", true},
                          if_match}),
           put},
          {"delete",
           "Delete one with its failed messages; its records stay",
           {"outboxd sources delete stripe --at-most 0"},
           reply_options({name, {"--at-most", "N", "Only if it has no more failed messages than this"}, if_match}),
           remove},
          {"pause", "Take nothing in for now", {"outboxd sources pause stripe"}, reply_options({name}), pause},
          {"resume", "Take messages in again", {"outboxd sources resume stripe"}, reply_options({name}), resume},
          {"failed",
           "List the messages that could not be stored; --json includes each body",
           {"outboxd sources failed stripe"},
           list_options({name}),
           list_failed},
          {"retry",
           "Try to store them again; exit with 1 if any still fails",
           {"outboxd sources retry stripe"},
           choice,
           retry},
          {"discard", "Delete them for good", {"outboxd sources discard stripe --dry-run"}, choice, discard},
      }};
}

}  // namespace outboxd
