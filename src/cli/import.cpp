#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <memory>

#include "base/files.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "cli/client_commands.hpp"
#include "cli/terminal.hpp"

namespace outboxd {
namespace {

constexpr std::size_t errors_shown = 20;
constexpr std::size_t line_bytes_max = 4 * mib;
constexpr const char* rerun_hint = "Run the import again to finish it: rows that are stored make no second event.";

std::string content_type_of(const Arguments& arguments, const std::string& path) {
  const std::string ending = to_lower(std::filesystem::path(path).extension().string());
  const std::string format = arguments.get("--format").value_or(ending.empty() ? "" : ending.substr(1));
  if (format == "csv" || format == "tsv") return "text/csv";
  if (format == "ndjson" || format == "jsonl") return "application/x-ndjson";
  if (format == "json") return "application/json";
  throw UsageError(fmt::format("Give --format csv, ndjson or json, to say what {} holds", quote(path)));
}

/// The server's hints name its parameters, which are flags here.
std::string with_flags(std::string hint) {
  replace_all(hint, "auto_id=true", "--auto-id");
  for (const std::string name :
       {"id_field", "data_field", "charset", "on_error", "decimal", "date_order", "header_line", "totals"}) {
    std::string flag = "--" + name + ' ';
    std::ranges::replace(flag, '_', '-');
    replace_all(hint, name + '=', flag);
  }
  replace_all(hint, "Send one object a line as application/x-ndjson, and one array of objects as application/json",
              "Use --format ndjson for one object a line, and --format json for one array of objects");
  return hint;
}

std::string query_for(const Arguments& arguments) {
  std::string query = query_of(arguments, {"--data-field", "--types", "--decimal", "--date-order", "--header-line",
                                           "--totals", "--charset", "--on-error"});
  if (arguments.has("--no-notify")) query += "&notify=false";
  if (arguments.has("--id-field")) {
    for (const std::string& name : arguments.values.at("--id-field")) query += "&id_field=" + percent_encode(name);
  }
  if (arguments.has("--auto-id")) query += "&auto_id=true";
  if (arguments.has("--unescape")) query += "&unescape=true";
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

/// Sends the file and follows the server's progress. Returns its last line: the result, or a problem.
JsonText upload(const Client& client, ClientRequest request) {
  ProgressBar bar;
  std::string unread;
  JsonText last;
  request.progress = [&](std::int64_t sent) {
    if (last == JsonText()) bar.draw("Checking", sent, request.upload_bytes.value_or(0), format_size(sent));
  };
  request.download = [&](std::string_view piece) {
    if (unread.append(piece).size() > line_bytes_max) throw std::runtime_error("The reply is not an import's");
    for (auto end = unread.find('\n'); end != std::string::npos; end = unread.find('\n')) {
      last = JsonText::parse(std::string_view(unread).substr(0, end));
      unread.erase(0, end + 1);
      if (const auto done = last.view()["done"].integer()) {
        bar.draw("Writing ", *done, last.view()["total"].integer().value_or(0), counted(*done, "row"));
      }
    }
  };
  try {
    client.send(request);
  } catch (const NoReply& problem) {
    if (last == JsonText()) throw;
    throw NoReply(problem.what(), rerun_hint);
  }
  return last;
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
    reply = upload(client, request);
  } catch (const Refusal& refusal) {
    const JsonView errors = refusal.reply.view()["errors"];
    const bool printed = errors.is(JsonType::array) && print_if_json(arguments, refusal.reply);
    if (!printed && errors.elements().size() > 1) print_bad_rows(errors, path);
    throw Problem(refusal.code, refusal.what(), with_flags(refusal.hint));
  }

  const JsonView result = reply.view();
  if (result.find("detail")) throw Refusal(503, shown(result["detail"]), shown(result["hint"]), reply);
  if (!result.find("written")) throw NoReply("The server did not say how the import ended", rerun_hint);
  if (print_if_json(arguments, reply)) return 0;
  for (const JsonView line : result["passed_over"].elements()) {
    fmt::print(stderr, "{}:{}: passed over: {}\n", printable(path), shown(line["line"]), shown(line["text"]));
  }
  print_bad_rows(result["errors"], path);
  for (const JsonView record : result["records"].elements()) {
    print_out(fmt::format("{}  {}\n", shown(record["id"]), printable(record["data"].text())));
  }
  print_out(fmt::format("{}: {} {}, {} unchanged, {} skipped.\n", printable(collection), shown(result["written"]),
                        result["dry_run"].is_true() ? "would be written" : "written", shown(result["unchanged"]),
                        shown(result["skipped"])));
  return 0;
}

}  // namespace

Command import_command() {
  return {
      .name = "import",
      .help = "Store the rows of a CSV, NDJSON or JSON file as records",
      .examples = {"outboxd import products products.csv --id-field sku --types qty:number,paid:boolean",
                   "outboxd import rain rain.csv --auto-id --types day:date,mm:number --dry-run",
                   "outboxd import orders orders.ndjson --data-field data",
                   "zcat orders.json.gz | outboxd import orders - --format json"},
      .options = reply_options({
          {"COLLECTION", "NAME", "Where the records go", true},
          {"FILE", "PATH", "The file, or - for standard input", true},
          {"--format", "FORMAT", "csv, ndjson or json (by the file's ending)"},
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
          {"--no-notify", "", "Send the records to the indexes only, as for old data"},
          {"--dry-run", "", "Only say what would happen, and show the first records"},
      }),
      .run = import_file};
}

}  // namespace outboxd
