#pragma once

#include <map>
#include <optional>
#include <string>

#include "http/call.hpp"

namespace outboxd {

enum class ImportFormat { ndjson, array, csv };
enum class CellType { string, number, boolean, json };

struct ImportOptions {
  std::string collection;
  ImportFormat format = ImportFormat::ndjson;
  std::string id_field;
  /// Where a JSON row holds its record, unless the row is the record.
  std::optional<std::string> data_field;
  /// By CSV column.
  std::map<std::string, CellType> types;
  /// Empty for UTF-8.
  std::string charset;
  bool skips_bad_rows = false;

  /// Throws a `Problem` that names the parameter or header at fault.
  static ImportOptions of(const Call& call);
};

}  // namespace outboxd
