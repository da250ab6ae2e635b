#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/problem.hpp"
#include "files/options.hpp"
#include "json/view.hpp"
#include "model/limits.hpp"
#include "model/record.hpp"

namespace outboxd {

class Scratch;

/// What is wrong at one line of a file. Thrown, it means that the file cannot be read with certainty.
struct LineFault : Problem {
  LineFault(std::int64_t line, const std::string& detail, std::string hint = {})
      : Problem(code::invalid_import, detail, std::move(hint)), line(line) {}

  /// A rule of the collection is broken.
  LineFault(std::int64_t line, const Problem& breach) : Problem(breach), line(line) {}

  /// Counts from 1, as an editor does.
  std::int64_t line;
};

inline constexpr const char* charset_hint =
    "Save the file as UTF-8, or name its encoding, as in charset=windows-1252 or charset=utf-16.";
inline constexpr const char* spreadsheet_hint = "Save the sheet as CSV (UTF-8), and import that file.";
inline constexpr const char* ids_hint =
    "Name the field that holds the ids with id_field=NAME, repeated to join several, or have ids made with "
    "auto_id=true.";

/// Neither its id nor its record has been checked against the rules for records.
struct ImportRow {
  /// Where it starts.
  std::int64_t line;
  /// One for each id field.
  std::vector<std::string> id_parts;
  JsonView record;
  /// With `if_seq`: the version that was exported, or zero for a row that was added since.
  std::optional<Seq> seq;
};

/// Reads `ImportRow::seq`. Throws a `LineFault` unless it is blank or a seq.
Seq read_seq(std::int64_t line, std::string_view text);

struct TableColumns {
  /// The fields that the rows may have.
  std::vector<std::string> names;
  /// As the request and the schema state them.
  ColumnTypes types;
  bool commas_separate = false;
};

/// Takes a file's rows in order.
class RowSink {
 public:
  virtual ~RowSink() = default;

  /// For a table, before its rows.
  virtual void name_columns(const TableColumns& /*columns*/) {}
  virtual void accept(ImportRow row) = 0;
  /// One row is bad, and those after it are still readable.
  virtual void refuse(const LineFault& fault) = 0;
  /// The line is no part of the table, as a title is not.
  virtual void pass_over(std::int64_t line, std::string_view text) = 0;
};

/// Finds the rows of one format in text that comes in pieces, cut anywhere. It keeps a row or two in memory.
class RowReader {
 public:
  virtual ~RowReader() = default;

  virtual void feed(std::string_view text) = 0;
  virtual void finish() = 0;
};

// The arguments outlive the reader.
std::unique_ptr<RowReader> make_ndjson_reader(const ImportOptions& options, Scratch& scratch, RowSink& sink);
std::unique_ptr<RowReader> make_array_reader(const ImportOptions& options, Scratch& scratch, RowSink& sink);
std::unique_ptr<RowReader> make_csv_reader(const ImportOptions& options, Scratch& scratch, RowSink& sink);

}  // namespace outboxd
