#include "import/options.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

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

std::map<std::string, CellType> read_types(std::string_view list) {
  const std::map<std::string_view, CellType> known{{"string", CellType::string},
                                                   {"number", CellType::number},
                                                   {"boolean", CellType::boolean},
                                                   {"json", CellType::json}};
  std::map<std::string, CellType> types;
  for (const std::string_view pair : split(list, ',')) {
    if (trim(pair).empty()) continue;
    const auto colon = pair.rfind(':');
    const auto type = colon == std::string_view::npos ? known.end() : known.find(trim(pair.substr(colon + 1)));
    if (type == known.end()) {
      throw invalid_parameter(
          "types", fmt::format("holds {}, which is not COLUMN:TYPE with string, number, boolean or json", quote(pair)));
    }
    const std::string_view column = trim(pair.substr(0, colon));
    if (!types.emplace(column, type->second).second) {
      throw invalid_parameter("types", fmt::format("names {} twice", quote(column)));
    }
  }
  return types;
}

}  // namespace

ImportOptions ImportOptions::of(const Call& call) {
  check_collection(call.segment(0));
  const std::string content_type = to_lower(call.request.header("Content-Type").value_or(""));
  const auto parts = split(content_type, ';');
  ImportOptions options{.collection = call.segment(0),
                        .format = format_of(trim(parts.front())),
                        .id_field = call.text("id_field").value_or("id"),
                        .data_field = call.text("data_field"),
                        .types = read_types(call.text("types").value_or("")),
                        .skips_bad_rows = call.choice("on_error", {"fail", "skip"}) == "skip"};

  constexpr std::string_view charset_prefix = "charset=";
  for (const std::string_view part : parts) {
    if (trim(part).starts_with(charset_prefix)) options.charset = trim(part).substr(charset_prefix.size());
  }
  std::erase(options.charset, '"');
  options.charset = to_lower(call.text("charset").value_or(options.charset));
  if (options.charset == "utf-8" || options.charset == "utf8") options.charset.clear();

  const bool is_csv = options.format == ImportFormat::csv;
  if (trim(options.id_field).empty()) throw invalid_parameter("id_field", "must name a field");
  if (is_csv && options.data_field) throw invalid_parameter("data_field", "is for JSON only: a CSV row is the record");
  if (!is_csv && !options.types.empty()) throw invalid_parameter("types", "is for CSV only: JSON has its own types");
  return options;
}

}  // namespace outboxd
