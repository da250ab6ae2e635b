#include "files/csv/header.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "base/unicode.hpp"
#include "files/csv/formulas.hpp"
#include "files/csv/start.hpp"
#include "http/call.hpp"

namespace outboxd {
namespace {

void name_ids(CsvHeader& header, const std::vector<std::string>& written, const ImportOptions& options) {
  if (const auto column = find_exported_ids(header.cells, options)) {
    header.id_columns = {*column};
    header.columns[*column].is_fact = true;
    header.spare_id_column = find_column(written, "id");
    return;
  }
  for (const std::string& id_field : options.id_fields) {
    const std::size_t column = find_column(written, id_field).value();
    header.id_columns.push_back(column);
    if (written[column] == id_field) continue;
    // Where no column is spelled exactly as asked, two that differ only in case have an equal claim to the id.
    for (std::size_t at = 0; at < written.size(); ++at) {
      if (at == column || to_lower(written[at]) == to_lower(id_field)) header.columns[at].name = id_field;
    }
  }
}

/// A column takes the schema's spelling, unless another has it already.
void apply_schema(CsvHeader& header, const std::vector<std::string>& written, const ImportOptions& options) {
  std::map<std::string, std::size_t> exact;
  std::map<std::string, std::size_t> folded;
  for (std::size_t at = 0; at < written.size() && !options.declared_types.empty(); ++at) {
    exact.emplace(written[at], at);
    if (!options.declared_types.contains(written[at])) folded.emplace(fold_name(written[at]), at);
  }
  for (const auto& [name, type] : options.declared_types) {
    if (const auto same = exact.find(name); same != exact.end()) {
      header.columns[same->second].name = name;
    } else if (const auto similar = folded.extract(fold_name(name))) {
      header.columns[similar.mapped()].name = name;
    } else {
      continue;
    }
    if (type.type != CellType::string || type.omits_empty) header.types[name] = type;
  }
}

/// Otherwise a merge would set `PRICE` beside `price`, and leave that as it was.
void apply_stored_spelling(CsvHeader& header, const ImportOptions& options) {
  std::map<std::string, std::string> unmatched;
  std::set<std::string_view> names;
  for (const CsvColumn& column : header.columns) names.insert(column.name);
  for (const std::string& field : options.stored_fields.names()) {
    if (!field.empty() && !names.contains(field)) unmatched.emplace(fold_name(field), field);
  }
  for (CsvColumn& column : header.columns) {
    if (unmatched.empty()) return;
    const bool is_settled = options.stored_fields.names().contains(column.name) ||
                            options.declared_types.contains(column.name) ||
                            std::ranges::count(options.id_fields, column.name) > 0;
    if (is_settled || column.name.empty()) continue;
    if (auto field = unmatched.extract(fold_name(column.name))) column.name = std::move(field.mapped());
  }
}

void apply_types(CsvHeader& header, const std::vector<std::string>& written, const ImportOptions& options) {
  for (const auto& [name, type] : options.types) {
    const auto column = find_column(written, name);
    if (!column) {
      throw invalid_parameter(
          "types", fmt::format("names the column {}, but the header has only {}", quote(name), list_of(written)));
    }
    header.types[header.columns[*column].name].type = type.type;
  }
}

void find_facts(CsvHeader& header) {
  for (std::size_t at = 0; at < header.columns.size(); ++at) {
    const std::string name = to_lower(header.columns[at].name);
    header.columns[at].is_fact = name == "@id" || name == "@seq" || name == "@created_at" || name == "@updated_at";
    if (name == "@seq") header.seq_column = at;
  }
  if (header.seq_column) return;
  throw LineFault(header.line, R"(The header has no column "@seq", which tells what was written since the export)",
                  "Export the records with @seq among the fields, as in @id,@seq,price.");
}

void check_names_differ(const CsvHeader& header) {
  std::set<std::string_view> names;
  for (std::size_t at = 0; at < header.columns.size(); ++at) {
    const std::string& name = header.columns[at].name;
    if (name.empty() || names.insert(name).second) continue;
    throw LineFault(header.line, fmt::format("The header names the column {} twice", quote(trim(header.cells[at]))),
                    "Rename or remove one of them.");
  }
}

}  // namespace

std::optional<CsvHeader> CsvHeader::find(std::string_view head, bool is_whole, const ImportOptions& options) {
  const auto start = find_table_start(head, is_whole, options);
  if (!start) return std::nullopt;
  CsvHeader header{.dialect = start->dialect,
                   .line = start->header.line,
                   .cells = start->header.cells,
                   .units_line = start->units_line};
  std::vector<std::string> written;
  for (const std::string& cell : header.cells) {
    const std::string_view name = options.unescapes ? std::string_view(cell) : trim(cell);
    written.emplace_back(options.removes_guards() ? unescape_formula(name) : name);
    header.columns.push_back({written.back()});
  }
  name_ids(header, written, options);
  apply_schema(header, written, options);
  check_names_differ(header);
  apply_stored_spelling(header, options);
  apply_types(header, written, options);
  if (options.checks_seqs) find_facts(header);
  return header;
}

}  // namespace outboxd
