#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "files/readings.hpp"
#include "files/stored_fields.hpp"
#include "http/parameter.hpp"
#include "model/rights.hpp"

namespace outboxd {

class Call;

enum class ImportFormat { ndjson, array, csv };
enum class CellType { string, number, boolean, json, date };

struct ColumnType {
  CellType type = CellType::string;
  /// A blank cell gives no field at all, since the collection's schema would take it for a value.
  bool omits_empty = false;
};

/// By the field's name.
using ColumnTypes = std::map<std::string, ColumnType, std::less<>>;

struct ImportOptions {
  std::string collection;
  ImportFormat format = ImportFormat::ndjson;
  /// Their values are joined. Empty where ids are made from the records.
  std::vector<std::string> id_fields;
  /// The request names none, so an export's column `@id` goes before `id`.
  bool has_default_id = false;
  /// Where a JSON row holds its record, unless the row is the record.
  std::optional<std::string> data_field;
  /// As the request names them.
  ColumnTypes types;
  /// As the collection's schema has them. They count for CSV only.
  ColumnTypes declared_types;
  /// For a merge of CSV: those of the first stored records.
  StoredFields stored_fields;
  std::optional<Notation> decimal;
  std::optional<Notation> date_order;
  std::optional<std::int64_t> header_line;
  /// Empty for UTF-8.
  std::string charset;
  bool skips_bad_rows = false;
  bool keeps_totals = false;
  /// The file is one of our CSV exports.
  bool unescapes = false;
  /// A row sets its fields in the stored record, rather than replace it.
  bool merges = false;
  /// The records that the file lacks are deleted, if they are no more than `at_most`.
  bool syncs = false;
  std::optional<std::int64_t> at_most;
  /// The file is an edited export, whose rows say which version of their record they were.
  bool checks_seqs = false;
  bool keeps_order = false;
  bool is_dry_run = false;
  bool notifies = true;
  Rights rights;

  /// Whether the apostrophes that an export puts before formulas are taken off.
  bool removes_guards() const { return unescapes || checks_seqs; }

  /// What `of` reads.
  static ParameterList parameters();
  /// Throws a `Problem` that names the parameter or header at fault.
  static ImportOptions of(const std::string& collection, const Call& call);
};

}  // namespace outboxd
