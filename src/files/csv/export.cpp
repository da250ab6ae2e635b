#include "files/csv/export.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "base/problem.hpp"
#include "base/text.hpp"
#include "files/csv/formulas.hpp"
#include "json/content.hpp"
#include "json/path.hpp"
#include "model/limits.hpp"

namespace outboxd {
namespace {

constexpr std::string_view line_end = "\r\n";

bool needs_quotes(char byte) {
  return byte == '"' || byte == ',' || byte == ';' || byte == '\t' || byte == '|' || byte == '\r' || byte == '\n';
}

/// Quoted wherever any spreadsheet's separator might cut it. An empty text is too, which tells it from no value.
void append_text(std::string& out, std::string_view text) {
  std::string cell = escape_formula(text);
  if (!cell.empty() && std::ranges::none_of(cell, needs_quotes) && trim(cell) == cell) {
    out += cell;
    return;
  }
  replace_all(cell, "\"", "\"\"");
  out.append(1, '"').append(cell).push_back('"');
}

std::optional<std::string> fact_about(const Record& record, std::string_view column) {
  if (column == "id" || column == "@id") return record.id;
  if (column == "@seq") return std::to_string(number(record.seq));
  if (column == "@created_at") return format_time(record.created_at);
  if (column == "@updated_at") return format_time(record.updated_at);
  if (column == "@source" && record.origin) return std::string(record.source());
  return std::nullopt;
}

}  // namespace

bool has_other_id(const Record& record) {
  const auto own = record.data.view().find("id");
  return own && own->string() != record.id;
}

void ExportColumns::add(const Record& record) {
  has_other_ids_ = has_other_ids_ || has_other_id(record);
  for (const JsonMember& member : record.data.view().members()) {
    std::string name = member.key.string();
    if (!known_.insert(name).second) continue;
    // With room for its quotes, an apostrophe and a separator.
    bytes_ += member.key.text().size() + 2;
    fields_.push_back(std::move(name));
    if (fields_.size() >= limits::import_columns_max || bytes_ + kib >= limits::import_header_bytes_max) {
      throw Problem(code::invalid_parameter,
                    fmt::format("The records have more fields than a CSV header holds: {} columns, or {}",
                                limits::import_columns_max, format_size(limits::import_header_bytes_max)),
                    "Choose some with fields=NAME,NAME, or export NDJSON.");
    }
  }
}

bool ExportColumns::covers(const Record& record) const {
  return (has_other_ids_ || !has_other_id(record)) &&
         std::ranges::all_of(record.data.view().members(),
                             [&](const JsonMember& member) { return known_.contains(member.key.string()); });
}

std::vector<std::string> ExportColumns::names() const {
  std::vector<std::string> names = fields_;
  if (has_other_ids_ && !known_.contains("@id")) names.insert(names.begin(), "@id");
  return names;
}

CsvExport::CsvExport(std::vector<std::string> columns, CsvStyle style) : columns_(std::move(columns)), style_(style) {
  for (const std::string& column : columns_) {
    places_.emplace(column, static_cast<std::size_t>(&column - columns_.data()));
    has_paths_ = has_paths_ || column.find('.') != std::string::npos;
  }
}

std::string CsvExport::header() const {
  std::string out = "\xEF\xBB\xBF";
  for (const std::string& column : columns_) {
    if (&column != &columns_.front()) out += style_.separator;
    append_text(out, column);
  }
  return out.append(line_end);
}

void CsvExport::append_row(std::string& out, const Record& record) const {
  // The record is read once, however many the columns are.
  const JsonView data = record.data.view();
  std::vector<std::optional<JsonView>> cells(columns_.size());
  std::unordered_map<std::string, JsonView> containers;
  std::string scratch;
  for (const auto& [key, value] : data.members()) {
    const std::string_view name = content_of(key, scratch);
    if (const auto place = places_.find(name); place != places_.end()) cells[place->second] = value;
    if (has_paths_ && (value.is(JsonType::object) || value.is(JsonType::array))) containers.emplace(name, value);
  }
  const auto step = [&](JsonView parent, std::string_view name) -> std::optional<JsonView> {
    if (parent.text().data() != data.text().data()) return step_into(parent, name);
    const auto found = containers.find(std::string(name));
    return found == containers.end() ? std::nullopt : std::optional(found->second);
  };
  for (std::size_t at = 0; at < columns_.size(); ++at) {
    if (at > 0) out += style_.separator;
    if (!cells[at] && !containers.empty()) cells[at] = follow_path(data, columns_[at], step);
    if (cells[at]) {
      append_value(out, *cells[at]);
    } else if (const auto fact = fact_about(record, columns_[at])) {
      append_text(out, *fact);
    }
  }
  out += line_end;
}

void CsvExport::append_value(std::string& out, JsonView value) const {
  std::string scratch;
  if (!value.is(JsonType::number)) return append_text(out, value.is(JsonType::null) ? "" : content_of(value, scratch));
  if (style_.decimal_mark == '.') {
    out += value.text();
    return;
  }
  std::string digits(value.text());
  std::ranges::replace(digits, '.', style_.decimal_mark);
  out += digits.find(style_.separator) == std::string::npos ? digits : '"' + digits + '"';
}

}  // namespace outboxd
