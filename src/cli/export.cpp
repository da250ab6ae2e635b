#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <memory>

#include "base/files.hpp"
#include "base/local_path.hpp"
#include "base/text.hpp"
#include "cli/client_commands.hpp"
#include "cli/terminal.hpp"

namespace outboxd {
namespace {

using Write = std::function<void(std::string_view)>;

/// Zero for a collection that holds none.
std::int64_t count_records(const Client& client, const std::string& collection) {
  for (std::string cursor;;) {
    const JsonText page = client.get("/v1/collections?limit=1000&cursor=" + percent_encode(cursor));
    for (const JsonView item : page.view()["items"].elements()) {
      if (item["name"].string() == collection) return item["records"].integer().value_or(0);
    }
    if (page.view()["next_cursor"].is(JsonType::null)) return 0;
    cursor = page.view()["next_cursor"].string();
  }
}

/// By `--format`, or else by the file's ending.
std::string format_of(const Arguments& arguments) {
  const std::string ending = to_lower(std::filesystem::path(arguments.get("FILE").value_or("")).extension().string());
  return arguments.get("--format").value_or(ending == ".csv" ? "csv" : "ndjson");
}

/// Counts the records in an export that comes in pieces.
class RecordCount {
 public:
  explicit RecordCount(bool is_csv) : is_csv_(is_csv) {}

  void add(std::string_view piece) {
    if (!is_csv_) {
      for (auto end = piece.find('\n'); end != std::string_view::npos; end = piece.find('\n', end + 1)) ++lines_;
      return;
    }
    for (const char byte : piece) {
      if (byte == '"') is_quoted_ = !is_quoted_;
      if (byte == '\n' && !is_quoted_) ++lines_;
    }
  }

  std::int64_t records() const { return std::max<std::int64_t>(0, lines_ - (is_csv_ ? 1 : 0)); }

 private:
  bool is_csv_;
  bool is_quoted_ = false;
  std::int64_t lines_ = 0;
};

struct Exported {
  std::int64_t records = 0;
  /// The seq past which the feed has every change that the export may lack.
  std::optional<std::int64_t> follow_after;
};

Exported download(const Client& client, const Arguments& arguments, bool may_draw, const Write& write) {
  const std::string collection = arguments.get("COLLECTION").value();
  ProgressBar bar;
  may_draw = may_draw && bar.is_visible();
  const std::int64_t total = may_draw && !arguments.has("--where") ? count_records(client, collection) : 0;
  const std::string format = format_of(arguments);
  RecordCount count(format == "csv");
  const auto take = [&](std::string_view piece) {
    write(piece);
    count.add(piece);
    if (may_draw) bar.draw("Exporting", count.records(), total, counted(count.records(), "record"));
  };
  std::optional<std::int64_t> follow_after;
  client.send({.target = fmt::format(
                   "/v1/export/{}?format={}{}", percent_encode(collection), percent_encode(format),
                   query_of(arguments, {"--where", "--tz", "--sort", "--fields", "--separator", "--decimal"})),
               .follow_after = [&](std::string_view seq) { follow_after = parse_integer(seq); },
               .download = take});
  return {count.records(), follow_after};
}

/// A file gets its name only once it is whole, so that a failed export never passes for one or replaces one.
Exported download_to_file(const Client& client, const Arguments& arguments, const std::string& path) {
  const auto status = std::filesystem::symlink_status(path);
  const bool in_place = std::filesystem::exists(status) && !std::filesystem::is_regular_file(status);
  const std::string draft = in_place ? path : fmt::format("{}.partial-{}", path, getpid());
  const auto failure = [&] { return storage_problem("write " + printable(path), errno); };

  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(draft.c_str(), in_place ? "wbe" : "wbxe"),
                                                             std::fclose);
  if (!file) throw failure();
  const std::unique_ptr<const char, int (*)(const char*)> leftover(in_place ? nullptr : draft.c_str(), unlink);
  const Exported exported = download(client, arguments, true, [&](std::string_view piece) {
    if (std::fwrite(piece.data(), 1, piece.size(), file.get()) != piece.size()) throw failure();
  });
  if (std::fflush(file.get()) != 0) throw failure();
  if (!in_place && (fsync(fileno(file.get())) != 0 || std::rename(draft.c_str(), path.c_str()) != 0)) throw failure();
  return exported;
}

int export_collection(const Arguments& arguments) {
  const Client client(arguments);
  const std::string collection = arguments.get("COLLECTION").value();
  const std::string path = arguments.get("FILE").value_or("-");
  if (path == "-") {
    // On a terminal, the records and a bar would be drawn over each other.
    const std::int64_t records = download(client, arguments, isatty(STDOUT_FILENO) == 0, print_out).records;
    if (records == 0)
      fmt::print(stderr, "The collection {} holds no records{}.\n", quote(collection),
                 arguments.has("--where") ? " that match" : "");
    return 0;
  }
  if (const auto why = why_not_a_local_path(path)) throw UsageError("FILE " + *why);
  const auto [records, follow_after] = download_to_file(client, arguments, path);
  JsonWriter out;
  out.begin_object().field("exported", records).field("follow_after", follow_after).end_object();
  if (!print_if_json(arguments, out.take_json())) {
    print_out(fmt::format("Exported {} to {}.\n", counted(records, "record"), printable(path)));
  }
  return 0;
}

}  // namespace

Command export_command() {
  return {
      .name = "export",
      .help = "Write a collection's records as NDJSON or CSV, which `import` reads back",
      .examples = {"outboxd export orders orders.ndjson", "outboxd export orders | gzip > orders.ndjson.gz",
                   "outboxd export orders orders.csv --fields id,total --separator semicolon --decimal comma"},
      .options = reply_options({{"COLLECTION", "NAME", "The collection", true},
                                {"FILE", "PATH", "Where to write (standard output)"},
                                where_option(),
                                zone_option(),
                                sort_option(),
                                {"--format", "FORMAT", "ndjson or csv (csv for a file that ends in .csv)"},
                                {"--fields", "LIST", "The CSV columns, with commas between them (id and every field)"},
                                {"--separator", "NAME", "comma, semicolon or tab (comma)"},
                                {"--decimal", "MARK", "point or comma, in CSV numbers (point)"}}),
      .run = export_collection};
}

}  // namespace outboxd
