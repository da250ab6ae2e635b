#include <fmt/core.h>

#include "base/units.hpp"
#include "cli/client_commands.hpp"
#include "cli/terminal.hpp"

namespace outboxd {
namespace {

std::string shown_size(JsonView bytes) { return format_size(bytes.integer().value_or(0)); }

void print_box(JsonView status) {
  const JsonView outbox = status["outbox"];
  const JsonView reason = status["reason"];
  Table table;
  table.add({"Box", fmt::format("{} (outboxd {}, up {})", shown(status["name"]), shown(status["version"]),
                                shown_age(status["uptime_seconds"]))});
  const JsonView overall = status["overall"];
  table.add({"Overall", fmt::format("{}. {}", shown(overall["summary"]), shown(overall["detail"]))});
  for (const JsonView finding : overall["findings"].elements()) table.add({"", shown(finding["title"])});
  table.add({"State", shown(status["state"]) + (reason.is(JsonType::null) ? "" : ": " + shown(reason))});
  table.add(
      {"Outbox", fmt::format("last seq {}, {} not fanned out", shown(outbox["last_seq"]), shown(outbox["unfanned"]))});
  table.add({"Disk", fmt::format("{} free, database {}", shown_size(status["disk"]["free_bytes"]),
                                 shown_size(status["disk"]["database_bytes"]))});
  const JsonView backup = status["backup"]["last_at"];
  if (!backup.is(JsonType::null)) table.add({"Backup", shown(backup)});
  if (const JsonView replica = status["replica"]; replica.is(JsonType::object)) {
    const JsonView error = replica["last_error"];
    table.add(
        {"Replica", fmt::format("{}, {} behind, at {}{}", shown(replica["state"]), shown_age(replica["lag_seconds"]),
                                shown(replica["url"]), error.is(JsonType::null) ? "" : ": " + shown(error))});
    if (replica["history_lost"].is_true()) {
      const JsonView first = replica["first_at"];
      table.add({"History", first.is(JsonType::null) ? "lost" : "lost before " + shown(first)});
    }
    if (const JsonView drill = replica["drill"]; drill["ok"].is_true()) {
      table.add({"Drill", "passed at " + shown(drill["last_at"])});
    }
  }
  const JsonView downloaded = status["backup"]["downloaded_at"];
  if (!downloaded.is(JsonType::null)) table.add({"Backup", shown(downloaded) + " (downloaded)"});
  if (status["erasures_pending"].integer() > 0) table.add({"Erasures", shown(status["erasures_pending"]) + " pending"});
  if (const JsonView copies = status["erased_copies"]; copies.is(JsonType::array)) {
    for (const JsonView copy : copies.elements()) {
      table.add({"Copy", fmt::format("{} may hold an erased record, and goes at {}", shown(copy["path"]),
                                     shown(copy["goes_at"]))});
    }
  }
  const auto alerts = status["alerts"].elements();
  if (alerts.empty()) table.add({"Alerts", "none"});
  for (const JsonView alert : alerts) {
    table.add(
        {"Alert", fmt::format("{} since {}: {}", shown(alert["name"]), shown(alert["since"]), shown(alert["detail"]))});
  }
  table.print();
}

void print_lanes(const std::vector<JsonView>& lanes) {
  Table table;
  table.add({"DESTINATION", "KIND", "STATE", "PENDING", "OLDEST", "DELIVERED", "DEAD", "LAST ERROR"});
  std::string notes;
  for (const JsonView lane : lanes) {
    const std::string name = shown(lane["name"]);
    table.add({name, shown(lane["kind"]), shown(lane["state"]), shown(lane["pending"]),
               lane["pending"].integer() == 0 ? "-" : shown_age(lane["oldest_pending_seconds"]),
               shown(lane["delivered"]), shown(lane["dead"]), shown(lane["last_error"])});
    if (!lane["reason"].is(JsonType::null)) notes += fmt::format("{}: {}\n", name, shown(lane["reason"]));
    if (const JsonView backfill = lane["backfill"]; backfill.is(JsonType::object)) {
      notes +=
          fmt::format("{}: backfilling, {} of {} records\n", name, shown(backfill["done"]), shown(backfill["total"]));
    }
    if (lane["delayed"].integer() > 0) notes += fmt::format("{}: {} delayed\n", name, shown(lane["delayed"]));
    if (lane["dead"].integer() > 0) {
      notes += fmt::format("{0}: see its dead letters with `outboxd dead-letters list --destination {0}`\n", name);
    }
  }
  print_out("\n");
  table.print();
  if (!notes.empty()) print_out('\n' + notes);
}

void print_sources(const std::vector<JsonView>& sources) {
  Table table;
  table.add({"SOURCE", "KIND", "STATE", "STORED", "REFUSED", "FAILED", "REASON"});
  for (const JsonView source : sources) {
    table.add({shown(source["name"]), shown(source["kind"]), shown(source["state"]), shown(source["stored"]),
               shown(source["refused"]), shown(source["failed"]), shown(source["reason"])});
  }
  print_out("\n");
  table.print();
}

int status(const Arguments& arguments) {
  const JsonText reply = Client(arguments).get("/v1/status");
  if (print_if_json(arguments, reply)) return 0;
  print_box(reply.view());
  if (const auto lanes = reply.view()["destinations"].elements(); !lanes.empty()) print_lanes(lanes);
  if (const auto sources = reply.view()["sources"].elements(); !sources.empty()) print_sources(sources);
  return 0;
}

}  // namespace

Command status_command() {
  return {.name = "status",
          .help = "Show whether everything is getting through, and if not why",
          .examples = {"outboxd status", "outboxd status --url https://till-3:8470 --json"},
          .options = reply_options(),
          .run = status};
}

}  // namespace outboxd
