#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "api/parameters.hpp"
#include "api/query_options.hpp"
#include "api/routes.hpp"
#include "api/views.hpp"
#include "base/text.hpp"
#include "collections/queries/record_stream.hpp"
#include "files/csv/export.hpp"

namespace outboxd {
namespace param {

const ChoiceParameter format({.name = "format",
                              .help = "CSV is for spreadsheets, and import reads it back with `unescape`",
                              .fallback = "ndjson",
                              .choices = {"ndjson", "csv"}});
const TextParameter fields(
    {.name = "fields",
     .help =
         "The CSV columns, with commas between them or as a JSON array. By default `id` and every top-level field"});
const ChoiceParameter separator({.name = "separator",
                                 .help = "Between CSV cells",
                                 .fallback = "comma",
                                 .choices = {"comma", "semicolon", "tab"},
                                 .aliases = {",", ";", "\t"}});
const ChoiceParameter decimal({.name = "decimal",
                               .help = "The mark before a CSV number's decimals",
                               .fallback = "point",
                               .choices = {"point", "comma"}});

}  // namespace param

namespace {

constexpr std::size_t chunk_bytes = 256 * kib;
/// About what a line of NDJSON holds besides its data.
constexpr std::size_t line_overhead_bytes = 160;

void send(ReplyStream& stream, const std::string& lines) {
  if (lines.empty() ? !stream.is_wanted() : !stream.write(lines)) {
    throw std::runtime_error("an export was stopped before its end");
  }
}

/// Writes what `append` makes of each record.
void write_export(Store& store, const RecordQuery& query, ReplyStream& stream,
                  const std::function<void(std::string&, const Record&)>& append) {
  stream_records(store, query, [&](const std::vector<Record>& batch) {
    std::string lines;
    for (const Record& record : batch) {
      append(lines, record);
      // A sparse table's rows can be far longer than their records.
      if (lines.size() >= chunk_bytes) send(stream, std::exchange(lines, {}));
    }
    send(stream, lines);
  });
}

void append_json_line(std::string& lines, const Record& record) {
  JsonWriter line;
  line.reserve(record.data.text().size() + line_overhead_bytes);
  write_record_item(line, record);
  lines.append(line.take()).append(1, '\n');
}

/// Names with commas between them, or a JSON array of names.
std::vector<std::string> read_fields(const std::string& list) {
  std::vector<std::string> names;
  if (list.starts_with("[\"")) {
    const JsonText array = JsonText::parse(list, 1);
    for (const JsonView name : array.view().elements()) names.push_back(name.string());
  } else {
    for (const std::string_view name : split(list, ',')) names.emplace_back(trim(name));
  }
  const std::set<std::string> different(names.begin(), names.end());
  if (different.size() < names.size() || different.contains("")) {
    throw invalid_parameter(param::fields, "must name each field once, with commas between them");
  }
  return names;
}

CsvStyle read_style(const Call& call) {
  CsvStyle style{.decimal_mark = call.get(param::decimal) == "comma" ? ',' : '.'};
  const auto separator = call.get(param::separator);
  if (separator == "semicolon") style.separator = ';';
  if (separator == "tab") style.separator = '\t';
  return style;
}

/// Reads the matches once before the export does, since the header comes first.
void preview(Api& api, RecordQuery query, const std::function<void(const Record&)>& visit) {
  query.sort.clear();
  stream_records(api.store, query, [&](const std::vector<Record>& batch) {
    if (api.stopping) throw Problem(code::overloaded, "The server is stopping");
    for (const Record& record : batch) visit(record);
  });
}

std::shared_ptr<const ExportColumns> find_columns(Api& api, const RecordQuery& query) {
  const auto columns = std::make_shared<ExportColumns>();
  preview(api, query, [&](const Record& record) { columns->add(record); });
  return columns;
}

/// A file with `id` and `@seq` is meant to be imported again, so its rows must name their records.
std::vector<std::string> with_record_ids(std::vector<std::string> names, Api& api, const RecordQuery& query) {
  const auto has = [&](std::string_view name) { return std::ranges::count(names, name) > 0; };
  if (!has("id") || !has("@seq") || has("@id")) return names;
  bool has_other_ids = false;
  preview(api, query, [&](const Record& record) { has_other_ids = has_other_ids || has_other_id(record); });
  if (has_other_ids) names.emplace_back("@id");
  return names;
}

Reply export_csv(Api& api, const Call& call, const RecordQuery& query, const std::shared_ptr<void>& ticket) {
  const CsvStyle style = read_style(call);
  const auto fields = call.get(param::fields);
  const auto columns = fields ? nullptr : find_columns(api, query);
  const CsvExport csv(fields ? with_record_ids(read_fields(*fields), api, query) : columns->names(), style);
  const auto append = [csv, columns](std::string& lines, const Record& record) {
    if (columns && !columns->covers(record)) throw std::runtime_error("a record got a new field during a CSV export");
    csv.append_row(lines, record);
  };
  return {.content_type = "text/csv; charset=utf-8",
          .headers = {follow_after(api.store)},
          .stream = [&api, query, ticket, header = csv.header(), append](ReplyStream& stream) {
            send(stream, header);
            write_export(api.store, query, stream, append);
          }};
}

Reply export_records(Api& api, const Call& call) {
  RecordQuery query = read_record_query(call);
  read_sort(call, query);
  const auto ticket = query.sort.empty() ? nullptr : api.sorted_exports.take();
  if (!query.sort.empty() && !ticket) {
    throw Problem(code::overloaded, fmt::format("{} sorted exports are running already", limits::imports_max),
                  "Try again when one has ended.");
  }
  if (call.get(param::format) == "csv") return export_csv(api, call, query, ticket);
  for (const Parameter& csv_only : ParameterList{param::fields, param::separator, param::decimal}) {
    if (call.has(csv_only)) throw invalid_parameter(csv_only, "is for format=csv only");
  }
  return {.content_type = "application/x-ndjson",
          .headers = {follow_after(api.store)},
          .stream = [&api, query, ticket](ReplyStream& stream) {
            write_export(api.store, query, stream, append_json_line);
          }};
}

}  // namespace

void add_export_routes(Router& router, Api& api) {
  router.add_for_narrow_tokens({"GET",
                                "/v1/export/{collection}",
                                Scope::read,
                                {param::collection, param::prefix, param::sort, param::where, param::short_where,
                                 param::tz, param::format, param::fields, param::separator, param::decimal},
                                [&api](Call& call) { return export_records(api, call); }});
}

}  // namespace outboxd
