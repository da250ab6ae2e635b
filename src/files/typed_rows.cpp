#include "files/typed_rows.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/unicode.hpp"
#include "http/call.hpp"
#include "json/writer.hpp"

namespace outboxd {
namespace {

LineFault mistyped(std::int64_t line, const std::string& field, std::string_view text, std::string_view wanted,
                   std::string hint = {}) {
  return {line, fmt::format("The column {} holds {}, which is not {}", quote(field), quote(text), wanted),
          std::move(hint)};
}

LineFault not_a_number(std::int64_t line, const std::string& field, std::string_view text) {
  return mistyped(line, field, text, "a number",
                  "Write it like -1234.50 or -1.234,50, with no unit or word. Leave the cell empty if it has no value, "
                  "or leave the column text.");
}

LineFault not_a_date(std::int64_t line, const std::string& field, std::string_view text) {
  if (text.size() == 5 && parse_integer(text)) {
    return mistyped(line, field, text, "a date",
                    "It may be a spreadsheet's serial number, which counts from 1900 or from 1904. Format the column "
                    "as dates there, and save the file again.");
  }
  return mistyped(line, field, text, "a date",
                  "Write it like 2026-01-31, 31.01.2026, 1/31/2026 or 31 Jan 2026, with four digits for the year and "
                  "no time of day, or leave the column text.");
}

JsonText boolean_of(std::int64_t line, const std::string& field, std::string_view text) {
  if (const auto truth = read_boolean(text)) return JsonText::trusted(*truth ? "true" : "false");
  throw mistyped(line, field, text, "true, false, yes, no, 1 or 0");
}

JsonText json_of(std::int64_t line, const std::string& field, std::string_view text) {
  try {
    return JsonText::parse(text, JsonText::depth_max - 1);
  } catch (const Problem& problem) {
    throw mistyped(line, field, text, "JSON that a record can hold", problem.what());
  }
}

JsonText json_string(std::string_view text) { return JsonWriter().value(text).take_json(); }

}  // namespace

CellValue TypedRows::Cell::value(std::int64_t line) const {
  return {line, typed->first, typed->second.type, trim(text), readings};
}

TypedRows::TypedRows(const ImportOptions& options, ColumnTypes types, bool commas_separate, Scratch& scratch,
                     RowSink& next)
    : options_(options),
      types_(std::move(types)),
      notations_(options, commas_separate),
      scratch_(scratch),
      next_(next) {
  if (options.format == ImportFormat::csv) return;
  for (const auto& [name, type] : types_) folded_names_.emplace(fold_name(name), name);
}

void TypedRows::accept(ImportRow row) {
  if (types_.empty() || !row.record.is(JsonType::object)) {
    undecided_ ? undecided_->add(row) : next_.accept(std::move(row));
    return;
  }
  has_rows_ = true;
  read_cells(row.record);
  if (!learn(row.line) && !undecided_) undecided_.emplace(scratch_);
  undecided_ ? undecided_->add(row) : pass_on(std::move(row));
}

void TypedRows::refuse(const LineFault& fault) { undecided_ ? undecided_->add(fault) : next_.refuse(fault); }

void TypedRows::finish() {
  for (const auto& [name, type] : types_) {
    if (has_rows_ && !folded_names_.empty() && !fields_met_.contains(name)) {
      throw invalid_parameter("types", fmt::format("names the field {}, which no row has", quote(name)));
    }
  }
  notations_.check_settled();
  if (!undecided_) return;
  const auto accept = [&](ImportRow row) {
    read_cells(row.record);
    pass_on(std::move(row));
  };
  undecided_->release(accept, [&](const LineFault& fault) { next_.refuse(fault); });
}

const ColumnTypes::value_type* TypedRows::type_of(const std::string& name, JsonView record) const {
  if (const auto exact = types_.find(name); exact != types_.end()) return &*exact;
  if (folded_names_.empty()) return nullptr;
  const auto similar = folded_names_.find(fold_name(name));
  return similar == folded_names_.end() || record.find(similar->second) ? nullptr : &*types_.find(similar->second);
}

void TypedRows::read_cells(JsonView record) {
  cells_.clear();
  for (const JsonMember& member : record.members()) {
    Cell& cell = cells_.emplace_back(Cell{member, type_of(member.key.string(), record)});
    if (cell.typed == nullptr) continue;
    cell.text = member.value.string();
    if (cell.typed->second.type == CellType::number) cell.readings = read_number(cell.text);
    if (cell.typed->second.type == CellType::date) cell.readings = read_date(trim(cell.text));
  }
}

bool TypedRows::learn(std::int64_t line) {
  bool is_certain = true;
  for (const Cell& cell : cells_) {
    if (cell.typed == nullptr) continue;
    if (!folded_names_.empty()) fields_met_.insert(cell.typed->first);
    const CellType type = cell.typed->second.type;
    if (!cell.member.value.is(JsonType::string) || (type != CellType::number && type != CellType::date)) continue;
    is_certain = notations_.learn(cell.value(line)) && is_certain;
  }
  return is_certain;
}

void TypedRows::pass_on(ImportRow row) {
  JsonText record;
  try {
    if (row.record.is(JsonType::object)) {
      record = convert(row);
      row.record = record.view();
    }
  } catch (const LineFault& fault) {
    next_.refuse(fault);
    return;
  }
  next_.accept(std::move(row));
}

JsonText TypedRows::convert(ImportRow& row) {
  JsonWriter out;
  out.reserve(row.record.text().size());
  out.begin_object();
  for (const Cell& cell : cells_) {
    const auto& [key, value] = cell.member;
    if (cell.typed == nullptr) {
      out.key(key).value(value);
      continue;
    }
    if (cell.typed->second.omits_empty && trim(cell.text).empty()) continue;
    const JsonText converted = convert(row.line, cell);
    out.key(key).value(converted);

    // An id that is a date sorts as one, and stays the same however the next file writes it.
    if (cell.typed->second.type != CellType::date || converted == JsonText() || options_.data_field) continue;
    if (const auto id_field = std::ranges::find(options_.id_fields, key.string());
        id_field != options_.id_fields.end()) {
      row.id_parts.at(id_field - options_.id_fields.begin()) = converted.view().string();
    }
  }
  return out.end_object().take_json();
}

JsonText TypedRows::convert(std::int64_t line, const Cell& cell) {
  const std::string& field = cell.typed->first;
  const CellType type = cell.typed->second.type;
  const JsonView value = cell.member.value;
  if (value.is(JsonType::null) || (type == CellType::json && !value.is(JsonType::string))) return JsonText(value);
  if (type == CellType::number && value.is(JsonType::number)) return JsonText(value);
  if (type == CellType::string) return json_string(cell.text);
  const std::string_view text = trim(cell.text);
  if (text.empty()) return {};
  if (type == CellType::boolean) return boolean_of(line, field, text);
  if (type == CellType::json) return json_of(line, field, text);

  if (type == CellType::number) return number_of(cell.value(line));
  if (cell.readings.is_empty() || (!value.is(JsonType::string) && cell.readings.first != cell.readings.second)) {
    throw not_a_date(line, field, text);
  }
  return json_string(notations_.meaning(cell.value(line)));
}

JsonText TypedRows::number_of(const CellValue& value) {
  if (value.readings.is_empty()) throw not_a_number(value.line, value.field, value.text);
  if (const std::string& sign = value.readings.mark; !sign.empty()) {
    const std::string& usual = currencies_.try_emplace(value.field, sign).first->second;
    if (sign != usual) {
      throw mistyped(value.line, value.field, value.text, fmt::format("in {}, as the amounts above it are", usual),
                     "Give the currency a column of its own, or leave this column text.");
    }
  }
  const std::string& number = notations_.meaning(value);
  // Only an exponent or hundreds of digits can take it out of range.
  if (number.size() < 300 && std::ranges::none_of(number, [](char byte) { return byte == 'e' || byte == 'E'; })) {
    return JsonText::trusted(number);
  }
  try {
    return JsonText::parse(number);
  } catch (const Problem&) {
    throw not_a_number(value.line, value.field, value.text);
  }
}

}  // namespace outboxd
