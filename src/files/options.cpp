#include "files/options.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "http/call.hpp"
#include "model/limits.hpp"

namespace outboxd {
namespace {

ImportFormat format_of(std::string_view media_type) {
  if (media_type == "application/x-ndjson" || media_type == "application/jsonl") return ImportFormat::ndjson;
  if (media_type == "application/json") return ImportFormat::array;
  if (media_type == "text/csv" || media_type == "text/tab-separated-values") return ImportFormat::csv;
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
      throw invalid_parameter("types", fmt::format("names {} twice", quote(column)));
    }
    pair.clear();
  }
  if (pair.empty()) return types;
  throw invalid_parameter(
      "types",
      fmt::format("holds {}, which is not COLUMN:TYPE with string, number, boolean, date or json", quote(pair)));
}

bool is_set(const Call& call, std::string_view name) { return call.choice(name, {"true", "false"}) == "true"; }

std::optional<Notation> read_notation(const Call& call, std::string_view name, std::string_view first,
                                      std::string_view second) {
  const auto chosen = call.choice(name, {first, second});
  if (!chosen) return std::nullopt;
  return chosen == first ? Notation::first : Notation::second;
}

std::vector<std::string> read_id_fields(const Call& call, ImportFormat format) {
  std::vector<std::string> names = call.texts("id_field");
  if (is_set(call, "auto_id")) {
    if (!names.empty()) throw invalid_parameter("auto_id", "makes the ids, so it cannot go with id_field");
    return {};
  }
  if (names.empty()) return {"id"};
  for (std::string& name : names) {
    if (trim(name).empty()) throw invalid_parameter("id_field", "must name a field");
    if (format == ImportFormat::csv) name = std::string(trim(name));
    if (std::ranges::count(names, name) > 1)
      throw invalid_parameter("id_field", fmt::format("names {} twice", quote(name)));
  }
  return names;
}

}  // namespace

ImportOptions ImportOptions::of(const Call& call) {
  check_collection(call.segment(0));
  for (const Right right : {Right::create, Right::update}) call.rights().demand(right, call.segment(0));
  const std::string content_type = to_lower(call.request.header("Content-Type").value_or(""));
  const auto parts = split(content_type, ';');
  const ImportFormat format = format_of(trim(parts.front()));
  const bool unescapes = is_set(call, "unescape");
  const auto totals = call.choice("totals", {"refuse", "keep"});
  ImportOptions options{.collection = call.segment(0),
                        .format = format,
                        .id_fields = read_id_fields(call, format),
                        .data_field = call.text("data_field"),
                        .types = read_types(call.text("types").value_or("")),
                        .decimal = read_notation(call, "decimal", "point", "comma"),
                        .date_order = read_notation(call, "date_order", "dmy", "mdy"),
                        .header_line = call.integer("header_line", 1, limits::import_header_bytes_max),
                        .skips_bad_rows = call.choice("on_error", {"fail", "skip"}) == "skip",
                        .keeps_totals = totals ? totals == "keep" : unescapes,
                        .unescapes = unescapes,
                        .is_dry_run = is_set(call, "dry_run"),
                        .notifies = call.choice("notify", {"true", "false"}) != "false",
                        .rights = call.rights()};

  constexpr std::string_view charset_prefix = "charset=";
  for (const std::string_view part : parts) {
    if (trim(part).starts_with(charset_prefix)) options.charset = trim(part).substr(charset_prefix.size());
  }
  std::erase(options.charset, '"');
  options.charset = to_lower(call.text("charset").value_or(options.charset));
  if (options.charset == "utf-8" || options.charset == "utf8") options.charset.clear();

  const bool is_csv = options.format == ImportFormat::csv;
  if (is_csv && options.data_field) throw invalid_parameter("data_field", "is for JSON only: a CSV row is the record");
  if (!is_csv && (options.header_line || unescapes)) {
    throw invalid_parameter(unescapes ? "unescape" : "header_line", "is for CSV only");
  }
  return options;
}

}  // namespace outboxd
