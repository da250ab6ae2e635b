#include "files/options.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "files/rows.hpp"
#include "http/call.hpp"
#include "model/limits.hpp"

namespace outboxd {
namespace param {

const TextsParameter id_field(
    {.name = "id_field",
     .help = "The field that holds each id. It stays in the record. Repeat it to join several. Without it, "
             "a CSV export's `@id` goes before `id`",
     .fallback = "id"});
const FlagParameter auto_id({.name = "auto_id",
                             .help = "Make each id from its record, so that the same file adds nothing twice"});
const TextParameter data_field({.name = "data_field",
                                .help = "The field that holds each record; `data` reads an export back"});
const TextParameter types(
    {.name = "types",
     .help = "Columns as `total:number,paid:boolean,day:date,tags:json`. Other CSV columns are strings"});
const ChoiceParameter decimal({.name = "decimal",
                               .help = "The mark before a number's decimals. By default, as the file's numbers show",
                               .choices = {"point", "comma"}});
const ChoiceParameter date_order(
    {.name = "date_order",
     .help = "Whether a date's day or month comes first. By default, as the file's dates show",
     .choices = {"dmy", "mdy"}});
const IntegerParameter header_line({.name = "header_line",
                                    .help = "The CSV line that names the columns. By default it is found",
                                    .least = 1,
                                    .most = limits::import_header_bytes_max});
const ChoiceParameter totals({.name = "totals",
                              .help = "Whether a CSV file's last row of totals is a bad row or a record. By default "
                                      "`refuse`, or `keep` with `unescape`",
                              .choices = {"refuse", "keep"}});
const FlagParameter unescape({.name = "unescape",
                              .help = "The file is a CSV export, whose guards against formulas are removed"});
const TextParameter charset({.name = "charset", .help = "The encoding of the file, if it is not UTF-8"});
const ChoiceParameter on_error({.name = "on_error",
                                .help = "With `fail`, one bad row means 422 and nothing written",
                                .fallback = "fail",
                                .choices = {"fail", "skip"}});
const ChoiceParameter mode(
    {.name = "mode",
     .help = "`merge` sets the file's fields and keeps a record's others, and is the default for CSV. `replace` is the "
             "default for JSON. `sync` writes as the default does, and deletes the records that the file lacks",
     .choices = {"merge", "replace", "sync"}});
const IntegerParameter at_most({.name = "at_most",
                                .help = "With `mode=sync`: 409 if more records than this would be deleted",
                                .most = number(seq_max)});
const FlagParameter if_seq(
    {.name = "if_seq",
     .help = "The file is an edited export with each record's seq. Records written or deleted since are passed over"});
const FlagParameter keep_order({.name = "keep_order",
                                .help = "Write in the file's order even a large file whose ids are in no order"});
const FlagParameter dry_run(
    {.name = "dry_run",
     .help = "Write nothing, and answer what would happen, with the first records. A narrow token needs `read`"});
const FlagParameter notify({.name = "notify",
                            .help = "With `false`, the records are sent to the mirrors only, and stay out of the feed",
                            .fallback = "true"});

}  // namespace param

namespace {

ImportFormat format_of(std::string_view media_type) {
  if (media_type == "application/x-ndjson" || media_type == "application/jsonl") return ImportFormat::ndjson;
  if (media_type == "application/json") return ImportFormat::array;
  if (media_type == "text/csv" || media_type == "text/tab-separated-values") return ImportFormat::csv;
  if (media_type.find("spreadsheet") != std::string_view::npos || media_type.starts_with("application/vnd.ms-excel")) {
    throw Problem(code::invalid_header, "A spreadsheet such as an .xlsx file cannot be imported",
                  std::string(spreadsheet_hint) + " Send it as text/csv.");
  }
  throw Problem(
      code::invalid_header,
      "An import's Content-Type must be application/x-ndjson, application/json or text/csv, not " + quote(media_type),
      "With curl: -H 'Content-Type: text/csv' --data-binary @FILE");
}

/// A pair ends where a type is followed by a comma, so a column's name may hold commas.
ColumnTypes read_types(std::string_view list) {
  const std::map<std::string_view, CellType> known{{"string", CellType::string},
                                                   {"number", CellType::number},
                                                   {"boolean", CellType::boolean},
                                                   {"json", CellType::json},
                                                   {"date", CellType::date}};
  ColumnTypes types;
  std::string pair;
  for (const std::string_view piece : split(list, ',')) {
    if (pair.empty() && trim(piece).empty()) continue;
    pair.append(pair.empty() ? "" : ",").append(piece);
    const auto colon = pair.rfind(':');
    const auto type = colon == std::string::npos ? known.end() : known.find(trim(pair.substr(colon + 1)));
    if (type == known.end()) continue;
    const std::string column(trim(std::string_view(pair).substr(0, colon)));
    if (!types.emplace(column, ColumnType{type->second}).second) {
      throw invalid_parameter(param::types, fmt::format("names {} twice", quote(column)));
    }
    pair.clear();
  }
  if (pair.empty()) return types;
  throw invalid_parameter(
      param::types,
      fmt::format("holds {}, which is not COLUMN:TYPE with string, number, boolean, date or json", quote(pair)));
}

std::optional<Notation> read_notation(const Call& call, const ChoiceParameter& parameter) {
  const auto chosen = call.get(parameter);
  if (!chosen) return std::nullopt;
  return chosen == parameter.choices.front() ? Notation::first : Notation::second;
}

std::vector<std::string> read_id_fields(const Call& call, ImportFormat format) {
  if (call.get(param::auto_id)) {
    if (call.has(param::id_field))
      throw invalid_parameter(param::auto_id, "makes the ids, so it cannot go with id_field");
    return {};
  }
  std::vector<std::string> names = call.get(param::id_field);
  for (std::string& name : names) {
    if (trim(name).empty()) throw invalid_parameter(param::id_field, "must name a field");
    if (format == ImportFormat::csv) name = std::string(trim(name));
    if (std::ranges::count(names, name) > 1)
      throw invalid_parameter(param::id_field, fmt::format("names {} twice", quote(name)));
  }
  return names;
}

void read_mode(ImportOptions& options, const Call& call) {
  const bool is_csv = options.format == ImportFormat::csv;
  const auto mode = call.get(param::mode);
  options.merges = mode == "merge" || (is_csv && mode != "replace");
  options.syncs = mode == "sync";
  options.at_most = call.get(param::at_most);
  options.checks_seqs = call.get(param::if_seq);
  if (options.at_most && !options.syncs)
    throw invalid_parameter(param::at_most, "is for mode=sync, which alone deletes");
  if (options.syncs && options.skips_bad_rows) {
    throw invalid_parameter(param::mode, "cannot be sync while bad rows are skipped: their records would be deleted");
  }
  if (options.checks_seqs && options.id_fields.empty()) {
    throw invalid_parameter(param::if_seq, "needs the export's ids, so it cannot go with auto_id");
  }
  if (options.checks_seqs && !is_csv && !options.data_field) {
    throw invalid_parameter(param::if_seq, "reads an export, so for JSON it needs data_field=data");
  }
}

}  // namespace

ParameterList ImportOptions::parameters() {
  return {param::id_field,    param::auto_id, param::data_field, param::types,   param::decimal,   param::date_order,
          param::header_line, param::totals,  param::unescape,   param::charset, param::on_error,  param::dry_run,
          param::notify,      param::mode,    param::at_most,    param::if_seq,  param::keep_order};
}

ImportOptions ImportOptions::of(const std::string& collection, const Call& call) {
  check_collection(collection);
  for (const Right right : {Right::create, Right::update}) call.rights().demand(right, collection);
  const std::string content_type = to_lower(call.request.header("Content-Type").value_or(""));
  const auto parts = split(content_type, ';');
  const ImportFormat format = format_of(trim(parts.front()));
  const bool unescapes = call.get(param::unescape);
  const auto totals = call.get(param::totals);
  ImportOptions options{.collection = collection,
                        .format = format,
                        .id_fields = read_id_fields(call, format),
                        .has_default_id = !call.has(param::id_field) && !call.get(param::auto_id),
                        .data_field = call.get(param::data_field),
                        .types = read_types(call.get(param::types).value_or("")),
                        .decimal = read_notation(call, param::decimal),
                        .date_order = read_notation(call, param::date_order),
                        .header_line = call.get(param::header_line),
                        .skips_bad_rows = call.get(param::on_error) == "skip",
                        .keeps_totals = totals ? totals == "keep" : unescapes,
                        .unescapes = unescapes,
                        .keeps_order = call.get(param::keep_order),
                        .is_dry_run = call.get(param::dry_run),
                        .notifies = call.get(param::notify),
                        .rights = call.rights()};

  constexpr std::string_view charset_prefix = "charset=";
  for (const std::string_view part : parts) {
    if (trim(part).starts_with(charset_prefix)) options.charset = trim(part).substr(charset_prefix.size());
  }
  std::erase(options.charset, '"');
  options.charset = to_lower(call.get(param::charset).value_or(options.charset));
  if (options.charset == "utf-8" || options.charset == "utf8") options.charset.clear();

  const bool is_csv = options.format == ImportFormat::csv;
  if (is_csv && options.data_field)
    throw invalid_parameter(param::data_field, "is for JSON only: a CSV row is the record");
  if (!is_csv && (options.header_line || unescapes)) {
    throw invalid_parameter(unescapes ? param::unescape.name : param::header_line.name, "is for CSV only");
  }
  read_mode(options, call);
  return options;
}

}  // namespace outboxd
