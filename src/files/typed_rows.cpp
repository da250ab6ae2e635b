#include "files/typed_rows.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/unicode.hpp"
#include "http/call.hpp"
#include "json/writer.hpp"

namespace outboxd {
namespace {

CellValue read_value(std::int64_t line, const std::string& field, CellType type, std::string_view text) {
  return {line, field, type, text, type == CellType::number ? read_number(text) : read_date(text)};
}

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
  const std::string word = to_lower(text);
  // A spreadsheet saves its own truth values in its user's language.
  for (const char* yes : {"true", "yes", "1", "wahr", "vrai", "verdadero", "vero", "verdadeiro", "waar"}) {
    if (word == yes) return JsonText::trusted("true");
  }
  for (const char* no : {"false", "no", "0", "falsch", "faux", "falso", "onwaar"}) {
    if (word == no) return JsonText::trusted("false");
  }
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
  if (!learn(row) && !undecided_) undecided_.emplace(scratch_);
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
  undecided_->release([&](ImportRow row) { pass_on(std::move(row)); },
                      [&](const LineFault& fault) { next_.refuse(fault); });
}

const ColumnTypes::value_type* TypedRows::type_of(const std::string& name, JsonView record) const {
  if (const auto exact = types_.find(name); exact != types_.end()) return &*exact;
  if (folded_names_.empty()) return nullptr;
  const auto similar = folded_names_.find(fold_name(name));
  return similar == folded_names_.end() || record.find(similar->second) ? nullptr : &*types_.find(similar->second);
}

bool TypedRows::learn(const ImportRow& row) {
  bool is_certain = true;
  for (const auto& [key, value] : row.record.members()) {
    const auto* typed = type_of(key.string(), row.record);
    if (typed == nullptr) continue;
    if (!folded_names_.empty()) fields_met_.insert(typed->first);
    const CellType type = typed->second.type;
    if (!value.is(JsonType::string) || (type != CellType::number && type != CellType::date)) continue;
    const std::string text = value.string();
    is_certain = notations_.learn(read_value(row.line, typed->first, type, trim(text))) && is_certain;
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
  out.begin_object();
  for (const auto& [key, value] : row.record.members()) {
    const std::string name = key.string();
    const auto* typed = type_of(name, row.record);
    if (typed == nullptr) {
      out.key(key).value(value);
      continue;
    }
    const auto [type, omits_empty] = typed->second;
    if (omits_empty && trim(value.string()).empty()) continue;
    const JsonText converted = convert(row.line, typed->first, type, value);
    out.key(key).value(converted);

    // An id that is a date sorts as one, and stays the same however the next file writes it.
    const auto id_field = std::ranges::find(options_.id_fields, name);
    if (type == CellType::date && converted != JsonText() && id_field != options_.id_fields.end() &&
        !options_.data_field) {
      row.id_parts.at(id_field - options_.id_fields.begin()) = converted.view().string();
    }
  }
  return out.end_object().take_json();
}

JsonText TypedRows::convert(std::int64_t line, const std::string& field, CellType type, JsonView value) {
  if (value.is(JsonType::null) || (type == CellType::json && !value.is(JsonType::string))) return JsonText(value);
  if (type == CellType::number && value.is(JsonType::number)) return JsonText(value);
  const std::string whole = value.string();
  if (type == CellType::string) return json_string(whole);
  const std::string_view text = trim(whole);
  if (text.empty()) return {};
  if (type == CellType::boolean) return boolean_of(line, field, text);
  if (type == CellType::json) return json_of(line, field, text);

  const CellValue cell = read_value(line, field, type, text);
  if (type == CellType::number) return number_of(cell);
  if (cell.readings.is_empty() || (!value.is(JsonType::string) && cell.readings.first != cell.readings.second)) {
    throw not_a_date(line, field, text);
  }
  return json_string(notations_.meaning(cell));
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
  try {
    return JsonText::parse(number);
  } catch (const Problem&) {
    throw not_a_number(value.line, value.field, value.text);
  }
}

}  // namespace outboxd
