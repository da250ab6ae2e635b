#include <fmt/core.h>

#include "base/text.hpp"
#include "cli/client_commands.hpp"
#include "cli/terminal.hpp"
#include "model/record.hpp"

namespace outboxd {
namespace {

std::string name_in(const Arguments& arguments) { return printable(arguments.get("NAME").value()); }

std::string target_of(const Arguments& arguments, const std::string& action = {}) {
  return "/v1/destinations/" + percent_encode(arguments.get("NAME").value()) + (action.empty() ? "" : "/" + action);
}

JsonText act(const Arguments& arguments, const std::string& action, const std::string& body = {}) {
  return Client(arguments).send(
      {.method = "POST", .target = target_of(arguments, action), .body = body, .if_match = tag_in(arguments)});
}

/// Prints the reply, or the sentence that says it for people.
int report(const Arguments& arguments, const JsonText& reply, const std::string& sentence) {
  if (!print_if_json(arguments, reply)) print_out(sentence + '\n');
  return 0;
}

int list(const Arguments& arguments) {
  const auto cells = [](JsonView item) -> std::vector<std::string> {
    const JsonView status = item["status"];
    return {shown(item["name"]),
            shown(item["kind"]),
            shown(status["state"]),
            shown(status["pending"]),
            shown(status["dead"]),
            shown(item["managed_by"]),
            shown(item.find("brokers").value_or(item["url"]))};
  };
  return print_list(arguments, {.path = "/v1/destinations",
                                .headings = {"NAME", "KIND", "STATE", "PENDING", "DEAD", "MANAGED BY", "ADDRESS"},
                                .cells = cells,
                                .nothing = "There are no destinations. Add one with `outboxd destinations put`."});
}

int show(const Arguments& arguments) { return print_settings(arguments, {.target = target_of(arguments)}); }

std::string bounded_target_of(const Arguments& arguments) {
  const auto at_most = number_option(arguments, "--at-most", 0);
  return target_of(arguments) + (at_most ? fmt::format("?at_most={}", *at_most) : "");
}

int put(const Arguments& arguments) {
  return print_settings(arguments, {.method = "PUT",
                                    .target = bounded_target_of(arguments),
                                    .body = read_fields(arguments.get("FIELDS").value()),
                                    .if_match = tag_in(arguments)});
}

int remove(const Arguments& arguments) {
  const std::string target = bounded_target_of(arguments);
  return report(arguments,
                Client(arguments).send({.method = "DELETE", .target = target, .if_match = tag_in(arguments)}),
                fmt::format("Deleted {}.", name_in(arguments)));
}

std::function<int(const Arguments&)> control(const std::string& action, const std::string& did) {
  return [action, did](const Arguments& arguments) {
    const JsonText reply = act(arguments, action);
    const std::int64_t pending = reply.view()["status"]["pending"].integer().value_or(0);
    return report(
        arguments, reply,
        fmt::format("{} {}, which is owed {}.", did, name_in(arguments), counted(pending, "delivery", "deliveries")));
  };
}

int test(const Arguments& arguments) {
  const JsonText reply = act(arguments, "test");
  const JsonView answer = reply.view();
  const bool passed = answer["ok"].is_true();
  std::string sentence =
      fmt::format("The test {} after {} ms", passed ? "succeeded" : "failed", shown(answer["duration_ms"]));
  sentence += answer["error"].is(JsonType::null) ? "." : ": " + shown(answer["error"]);
  if (!answer["excerpt"].is(JsonType::null)) sentence += "\nIt answered: " + shown(answer["excerpt"]);
  report(arguments, reply, sentence);
  return passed ? 0 : 1;
}

int preview(const Arguments& arguments) {
  JsonWriter body;
  body.begin_object().field("event_id", arguments.get("--event"));
  if (const auto fields = arguments.get("FIELDS")) body.field("destination", JsonText::parse(read_fields(*fields)));
  const JsonText reply = act(arguments, "preview", body.end_object().take());
  const JsonView found = reply.view();
  const bool fails = !found["error"].is(JsonType::null);
  if (found["event"].is(JsonType::null)) return report(arguments, reply, "It takes none of the newest events.");
  std::string text = fmt::format("For {} {}{}:", shown(found["event"]["type"]), shown(found["event"]["id"]),
                                 found["taken"].is_true() ? "" : ", which it does not take");
  for (const JsonView part : found["parts"].elements()) {
    text += fmt::format("\n{}: {}", shown(part["field"]), shown(part["text"]));
  }
  report(arguments, reply, fails ? text + '\n' + shown(found["error"]) : text);
  return fails ? 1 : 0;
}

int replay(const Arguments& arguments) {
  JsonWriter body;
  write_strings(body.begin_object().field("after", number_option(arguments, "--after", 0)), arguments,
                {"--since", "--until"});
  return run_counted(arguments, {target_of(arguments, "replay"), "replayed", "Replaying", "Would replay", "event"},
                     body);
}

int backfill(const Arguments& arguments) {
  JsonWriter body;
  const JsonText reply = send_bounded(arguments, target_of(arguments, "backfill"), body.begin_object());
  if (print_if_json(arguments, reply)) return 0;
  const std::string records = counted(reply.view()["records"].integer().value_or(0), "record");
  print_out(arguments.has("--dry-run")
                ? fmt::format("Would send {} of {}.\n", shown(reply.view()["matching"]), records)
                : fmt::format("Backfilling {} with those that match from {}. `outboxd status` shows how far it is.\n",
                              name_in(arguments), records));
  suggest_bound(arguments, reply);
  return 0;
}

int reconcile(const Arguments& arguments) {
  const std::string lost = arguments.get("--lost").value_or("keep");
  const bool repairs = arguments.has("--repair") || lost != "keep";
  JsonWriter body;
  body.begin_object().field("repair", repairs).field("lost", lost).end_object();
  const JsonText reply = act(arguments, "reconcile", body.take());
  const JsonView found = reply.view();
  if (const auto resent = found["resent"].integer()) {
    return report(arguments, reply,
                  fmt::format("{}: sending {} again.", name_in(arguments), counted(*resent, "record")));
  }
  std::string sentence = fmt::format("{}: {} missing, {} stale, {} extra.", name_in(arguments), shown(found["missing"]),
                                     shown(found["stale"]), shown(found["extra"]));
  if (found["missing"].integer() > 0 || found["stale"].integer() > 0 || found["extra"].integer() > 0) {
    sentence += repairs ? " They are being mended." : " Add --repair to mend them.";
  }
  if (found["lost"].integer() > 0) {
    sentence += fmt::format(" It holds {} that the box has lost", shown(found["lost"]));
    if (lost == "keep") sentence += ": add --lost adopt or --lost remove.";
    if (lost == "remove") sentence += ", now being removed.";
    if (lost == "adopt") sentence += fmt::format(", and the box has adopted {}.", shown(found["adopted"]));
  }
  return report(arguments, reply, sentence);
}

int rotate_secret(const Arguments& arguments) {
  JsonWriter body;
  write_strings(body.begin_object(), arguments, {"--overlap", "--secret"});
  const JsonText reply = act(arguments, "rotate-secret", body.end_object().take());
  return report(arguments, reply,
                fmt::format("The new secret, shown only now: {}\nThe old one signs too until {}.",
                            shown(reply.view()["secret"]), shown(reply.view()["overlap_until"])));
}

/// A command about one destination. `example` is what follows its name.
Command about_one(const std::string& name, const std::string& help, std::function<int(const Arguments&)> run,
                  const std::string& example = "erp", std::vector<Option> options = {}) {
  options.insert(options.begin(), {"NAME", "NAME", "The destination", true});
  return {.name = name,
          .help = help,
          .examples = {fmt::format("outboxd destinations {} {}", name, example)},
          .options = reply_options(std::move(options)),
          .run = std::move(run)};
}

}  // namespace

Command destinations_command() {
  const Option if_match = if_match_option();
  return {
      .name = "destinations",
      .help = "List, change and steer the places that events go to",
      .examples = {"outboxd destinations", "outboxd destinations pause erp"},
      .options = list_options(),
      .run = list,
      .subcommands = {
          {"list", "List them", {"outboxd destinations list --json"}, list_options(), list},
          about_one("show", "Show one's fields and state", show),
          about_one("put", "Create or replace one; replacing keeps its backlog", put,
                    R"(erp '{"kind":"webhook","url":"http://127.0.0.1:8471/","events":["orders.*"]}')",
                    {{"FIELDS", "JSON", "A JSON object, a file that holds one, or - for standard input", true},
                     {"--at-most", "N", "Let a change of collections or where delete this many records from a mirror"},
                     if_match}),
          about_one(
              "delete", "Delete one, and give up all that it is owed", remove, "erp --at-most 0",
              {{"--at-most", "N", "Only if that gives up no more deliveries and dead letters than this"}, if_match}),
          about_one("pause", "Stop sending; deliveries keep queueing", control("pause", "Paused")),
          about_one("resume", "Send again", control("resume", "Resumed")),
          about_one("retry", "End every wait now", control("retry", "Ended the waits of")),
          about_one("test", "Send a test event now; exit with 1 if that fails", test),
          about_one("preview", "Show what its templates give for an event; send nothing", preview, "erp",
                    {{"FIELDS", "JSON", "Fields as for put, to try in place of the stored ones"},
                     {"--event", "ID", "This event (the newest that it takes)"}}),
          about_one("replay", "Send retained events again", replay, "erp --since 2026-03-14T09:00:00Z --dry-run",
                    {{"--after", "SEQ", "Only events after this seq"},
                     {"--since", "TIME", "Only events from this RFC 3339 time on"},
                     {"--until", "TIME", "Only events from before this time"},
                     dry_run_option(),
                     through_option()}),
          about_one("backfill", "Send the stored records", backfill, "erp --dry-run",
                    {dry_run_option(), through_option()}),
          about_one("reconcile", "Compare a mirror with the records", reconcile, "search --repair",
                    {{"--repair", "", "Mend the differences"},
                     {"--lost", "WHAT", "keep, remove or adopt what it holds and the box has lost (keep)"}}),
          about_one("rotate-secret", "Give a webhook a new signing secret", rotate_secret, "erp --overlap 1h",
                    {{"--overlap", "DURATION", "How long the old secret signs too (24h)"},
                     {"--secret", "S", "The new secret (a random one)"},
                     if_match}),
      }};
}

}  // namespace outboxd
