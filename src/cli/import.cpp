#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <memory>

#include "base/files.hpp"
#include "base/text.hpp"
#include "cli/long_jobs.hpp"
#include "cli/terminal.hpp"
#include "files/rows.hpp"

namespace outboxd {
namespace {

constexpr std::size_t errors_shown = 20;

std::string content_type_of(const Arguments& arguments, const std::string& path) {
  const std::string ending = to_lower(std::filesystem::path(path).extension().string());
  const std::string format = arguments.get("--format").value_or(ending.empty() ? "" : ending.substr(1));
  if (format == "csv" || format == "tsv") return "text/csv";
  if (format == "ndjson" || format == "jsonl") return "application/x-ndjson";
  if (format == "json") return "application/json";
  if (format == "xlsx" || format == "xlsm" || format == "xls" || format == "ods" || format == "numbers") {
    throw UsageError(fmt::format("{} is a spreadsheet. {}", quote(path), spreadsheet_hint));
  }
  throw UsageError(fmt::format("Give --format csv, ndjson or json, to say what {} holds", quote(path)));
}

std::string query_for(const Arguments& arguments) {
  std::string query = query_of(arguments, {"--data-field", "--types", "--decimal", "--date-order", "--header-line",
                                           "--totals", "--charset", "--on-error", "--mode", "--at-most"});
  if (arguments.has("--no-notify")) query += "&notify=false";
  if (arguments.has("--id-field")) {
    for (const std::string& name : arguments.values.at("--id-field")) query += "&id_field=" + percent_encode(name);
  }
  if (arguments.has("--auto-id")) query += "&auto_id=true";
  if (arguments.has("--unescape")) query += "&unescape=true";
  if (arguments.has("--if-seq")) query += "&if_seq=true";
  if (arguments.has("--keep-order")) query += "&keep_order=true";
  if (arguments.has("--dry-run")) query += "&dry_run=true";
  return query;
}

void print_bad_rows(JsonView errors, const std::string& path) {
  const auto rows = errors.elements();
  for (std::size_t at = 0; at < std::min(rows.size(), errors_shown); ++at) {
    fmt::print(stderr, "{}:{}: {}\n", printable(path), shown(rows[at]["line"]), shown(rows[at]["detail"]));
  }
  if (rows.size() > errors_shown) fmt::print(stderr, "These are the first {}; --json lists more.\n", errors_shown);
}

std::string_view in_words(std::string_view reason) {
  if (reason == "missing") return "has been deleted, or is no record's id";
  if (reason == "taken") return "exists already, and the row has no seq";
  if (reason == "newer")
    return "is newer than every row, so the export may not have had it. If it is to go, use `outboxd records delete`";
  return "has changed since";
}

void print_conflicts(JsonView result, const std::string& path) {
  const auto conflicts = result["conflicts"].elements();
  for (const JsonView conflict : conflicts) {
    const auto line = conflict.find("line");
    fmt::print(stderr, "{}{}: passed over: {} {}\n", printable(path), line ? ':' + shown(*line) : "",
               shown(conflict["id"]), in_words(conflict["reason"].string()));
  }
  if (result["conflicted"].integer() > std::ssize(conflicts))
    fmt::print(stderr, "These are the first {}.\n", conflicts.size());
}

void print_remarks(JsonView result) {
  for (const auto& [name, records] : result["removed_fields"].members()) {
    fmt::print(stderr, "The field {} {} from {}.\n", quote(name.string()),
               result["dry_run"].is_true() ? "would go" : "went", counted(records.integer().value_or(0), "record"));
  }
  std::string types;
  for (const auto& [name, type] : result["suggested_types"].members()) {
    types += fmt::format("{}{}:{}", types.empty() ? "" : ",", shown(name), shown(type));
  }
  if (types.empty()) return;
  replace_all(types, "'", R"('\'')");
  fmt::print(stderr, "Some text looks like numbers or dates. To store it so, give --types '{}'\n", types);
}

void print_counts(JsonView result, const std::string& collection) {
  const std::string_view would = result["dry_run"].is_true() ? "would be " : "";
  std::string text = fmt::format("{}: {} {}written", printable(collection), shown(result["written"]), would);
  if (result["updated"].integer() > 0) {
    text += fmt::format(" ({} new, {} updated)", shown(result["created"]), shown(result["updated"]));
  }
  text += ", ";
  if (result["deleted"].integer() > 0) text += fmt::format("{} {}deleted, ", shown(result["deleted"]), would);
  if (const auto conflicted = result.find("conflicted")) text += shown(*conflicted) + " passed over, ";
  print_out(fmt::format("{}{} unchanged, {} skipped.\n", text, shown(result["unchanged"]), shown(result["skipped"])));
}

int import_file(const Arguments& arguments) {
  const Client client(arguments);
  const std::string collection = arguments.get("COLLECTION").value();
  const std::string path = arguments.get("FILE").value();
  ClientRequest request{
      .method = "POST",
      .target = fmt::format("/v1/import/{}?progress=true{}", percent_encode(collection), query_for(arguments)),
      .content_type = content_type_of(arguments, path)};

  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(path == "-" ? stdin : std::fopen(path.c_str(), "rbe"),
                                                             std::fclose);
  if (!file) throw storage_problem("open " + printable(path), errno);
  request.upload = file.get();
  if (struct stat facts{}; fstat(fileno(file.get()), &facts) == 0 && S_ISREG(facts.st_mode)) {
    request.upload_bytes = facts.st_size - std::ftell(file.get());
  }

  JsonText reply;
  try {
    reply = follow_job(client, request, "written");
  } catch (const Refusal& refusal) {
    const JsonView errors = refusal.reply.view()["errors"];
    const bool printed = errors.is(JsonType::array) && print_if_json(arguments, refusal.reply);
    if (!printed && errors.elements().size() > 1) print_bad_rows(errors, path);
    throw;
  }

  const JsonView result = reply.view();
  if (print_if_json(arguments, reply)) return 0;
  for (const JsonView line : result["passed_over"].elements()) {
    fmt::print(stderr, "{}:{}: passed over: {}\n", printable(path), shown(line["line"]), shown(line["text"]));
  }
  print_bad_rows(result["errors"], path);
  print_conflicts(result, path);
  for (const JsonView record : result["records"].elements()) {
    print_out(fmt::format("{}  {}\n", shown(record["id"]), printable(record["data"].text())));
  }
  print_remarks(result);
  print_counts(result, collection);
  return 0;
}

}  // namespace

Command import_command() {
  return {
      .name = "import",
      .help = "Store the rows of a CSV, NDJSON or JSON file as records",
      .examples = {"outboxd import products products.csv --id-field sku --types qty:number,paid:boolean",
                   "outboxd import rain rain.csv --auto-id --types day:date,mm:number --dry-run",
                   "outboxd import products catalogue.csv --mode sync --at-most 50",
                   "outboxd import orders orders.ndjson --data-field data",
                   "zcat orders.json.gz | outboxd import orders - --format json"},
      .options = reply_options({
          {"COLLECTION", "NAME", "Where the records go", true},
          {"FILE", "PATH", "The file, or - for standard input", true},
          {"--format", "FORMAT", "csv, ndjson or json (by the file's ending)"},
          {"--mode", "MODE", "merge (CSV), replace (JSON), or sync, which deletes the records that the file lacks"},
          at_most_option("would be deleted by sync"),
          {"--if-seq", "", "Read an edited export, and pass over records that have changed since"},
          {"--id-field", "NAME", "The field or column that holds the ids (id). Repeat it to join several", false, true},
          {"--auto-id", "", "Make the ids from the rows"},
          {"--data-field", "NAME", "The field that holds each record: data, for an export"},
          {"--types", "LIST", "Columns that are not text, as COLUMN:number, :boolean, :date or :json"},
          {"--decimal", "MARK", "point or comma (as the file's numbers show)"},
          {"--date-order", "ORDER", "dmy or mdy (as the file's dates show)"},
          {"--header-line", "N", "The line that names the columns (found by itself)"},
          {"--totals", "WHAT", "keep, to store a last row of totals (refuse: it is a bad row)"},
          {"--unescape", "", "Read a file from `export --format csv`"},
          {"--charset", "NAME", "The file's encoding, such as windows-1252 (UTF-8)"},
          {"--on-error", "WHAT", "skip, to leave out bad rows (fail: nothing is written)"},
          {"--keep-order", "", "Write even a large file with scattered ids in its own order"},
          {"--no-notify", "", "Send the records to the mirrors only, as for old data"},
          {"--dry-run", "", "Only say what would happen, and show the first records"},
      }),
      .run = import_file};
}

}  // namespace outboxd
