#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/problem.hpp"
#include "domain/limits.hpp"
#include "import/options.hpp"

namespace outboxd {

/// What is wrong at one line of a file. Thrown, it means that nothing past that line can be read with certainty.
struct LineFault : Problem {
  LineFault(std::int64_t line, const std::string& detail, std::string hint = {})
      : Problem(code::invalid_import, detail, std::move(hint)), line(line) {}

  /// Counts from 1, as an editor does.
  std::int64_t line;
};

inline constexpr const char* charset_hint =
    "Save the file as UTF-8, or name its encoding, as in charset=windows-1252 or charset=utf-16.";

/// Takes a file's rows in order, each with the line on which it starts.
class RowSink {
 public:
  virtual ~RowSink() = default;

  /// Neither the id nor the record has been checked against the rules for records.
  virtual void accept(std::int64_t line, std::string_view id, JsonView record) = 0;
  /// One row is bad, and those after it are still readable.
  virtual void refuse(const LineFault& fault) = 0;
};

/// Finds the rows of one format in text that comes in pieces, cut anywhere. It holds one row at a time.
class RowReader {
 public:
  virtual ~RowReader() = default;

  virtual void feed(std::string_view text) = 0;
  virtual void finish() = 0;
};

// The options and the sink outlive the reader.
std::unique_ptr<RowReader> make_ndjson_reader(const ImportOptions& options, RowSink& sink);
std::unique_ptr<RowReader> make_array_reader(const ImportOptions& options, RowSink& sink);
std::unique_ptr<RowReader> make_csv_reader(const ImportOptions& options, RowSink& sink);

}  // namespace outboxd
