#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "files/typed_rows.hpp"

namespace outboxd {
namespace {

constexpr const char* formats_hint =
    "Send one object a line as application/x-ndjson, and one array of objects as application/json.";

/// Names what people leave in a file, and JSON does not allow.
std::string likely_cause(std::string_view row, std::string_view detail) {
  row = trim(row);
  if (row.starts_with('`')) return "This is a code fence from a chat or a manual. Remove it.";
  if (row.starts_with('/') || row.starts_with('#')) return "JSON has no comments. Remove this one.";
  const bool ends_early = detail.find("unexpected '}'; expected string") != std::string_view::npos ||
                          detail.find("unexpected ']'; expected '['") != std::string_view::npos;
  return ends_early || row.ends_with("},") ? "JSON allows no comma after the last item. Remove it." : "";
}

/// The parser counts lines from the start of the row. This counts them from the start of the file.
LineFault syntax_fault(std::int64_t row_line, std::string_view row, const Problem& problem) {
  if (!is_utf8(row) || row.find('\0') != std::string_view::npos) return {row_line, "This is not UTF-8", charset_hint};
  constexpr std::string_view marker = "parse error at line ";
  std::string detail = problem.what();
  if (const auto start = detail.find(marker); start != std::string::npos) {
    const auto digits = start + marker.size();
    row_line += parse_integer(detail.substr(digits, detail.find(',', digits) - digits)).value_or(1) - 1;
    detail.erase(start, detail.find(": ", digits) + 2 - start);
  }
  return {row_line, detail, likely_cause(row, detail)};
}

/// Gathers the text of one row, and makes a record of it.
class JsonReader : public RowReader {
 public:
  JsonReader(const ImportOptions& options, Scratch& scratch, RowSink& sink)
      : options_(options), sink_(options, options.types, false, scratch, sink) {}

 protected:
  void gather(std::string_view text) {
    too_long_ = too_long_ || row_.size() + text.size() > limits::import_row_bytes_max;
    if (!too_long_) row_ += text;
  }

  bool ends_with_brace() const { return trim(row_).ends_with('}'); }
  void end_file() { sink_.finish(); }

  bool is_blank() const { return !too_long_ && trim(row_).empty(); }

  void end_row(std::int64_t line) {
    if (too_long_) {
      sink_.refuse({line, "The row is too long: a record is at most " + format_size(limits::record_bytes_max)});
    } else if (const auto row = is_blank() ? std::nullopt : parse(line)) {
      take(line, row->view());
    }
    row_.clear();
    too_long_ = false;
  }

 private:
  std::optional<JsonText> parse(std::int64_t line) {
    try {
      return JsonText::parse(row_, JsonText::depth_max + (options_.data_field ? 1 : 0));
    } catch (const Problem& problem) {
      if (!problem.is(code::invalid_json)) {
        sink_.refuse({line, problem.what(), problem.hint});
        return std::nullopt;
      }
      LineFault fault = syntax_fault(line, row_, problem);
      // In an array, only sound syntax tells where the next row starts.
      if (options_.format == ImportFormat::array) throw LineFault(fault);
      if (trim(row_) == "[" || trim(row_) == "{") fault.hint = formats_hint;
      sink_.refuse(fault);
      return std::nullopt;
    }
  }

  void take(std::int64_t line, JsonView row) {
    if (!row.is(JsonType::object)) return sink_.refuse({line, "The row is not a JSON object", formats_hint});
    std::vector<std::string> id_parts;
    for (const std::string& name : options_.id_fields) {
      const auto id = row.find(name);
      if (!id) return sink_.refuse({line, "The row has no field " + quote(name), ids_hint});
      if (!id->is(JsonType::string) && !id->is(JsonType::number)) {
        return sink_.refuse({line, fmt::format("The id in {} must be a string or a number", quote(name)), ids_hint});
      }
      id_parts.push_back(id->string());
    }
    const auto record = options_.data_field ? row.find(*options_.data_field) : row;
    if (!record) {
      return sink_.refuse({line, "The row has no field " + quote(options_.data_field.value_or("")),
                           "Use data_field=NAME only where each row holds its record in that field."});
    }
    std::optional<Seq> seq;
    try {
      if (options_.checks_seqs) seq = read_seq(line, row["seq"].is(JsonType::null) ? "" : row["seq"].string());
    } catch (const LineFault& fault) {
      return sink_.refuse(fault);
    }
    sink_.accept({line, std::move(id_parts), *record, seq});
  }

  const ImportOptions& options_;
  TypedRows sink_;
  std::string row_;
  bool too_long_ = false;
};

class NdjsonReader final : public JsonReader {
 public:
  using JsonReader::JsonReader;

  void feed(std::string_view text) override {
    while (!text.empty()) {
      // A carriage return alone may be white space in a row, but not between `}` and `{`.
      if (after_carriage_return_ && text.front() == '{' && ends_with_brace()) end_row(line_++);
      const auto end = static_cast<std::size_t>(
          std::ranges::find_if(text, [](char byte) { return byte == '\n' || byte == '\r'; }) - text.begin());
      const std::string_view piece = text.substr(0, end + 1);
      text.remove_prefix(piece.size());
      after_carriage_return_ = piece.back() == '\r';
      gather(piece.back() == '\n' ? piece.substr(0, end) : piece);
      if (piece.back() == '\n') end_row(line_++);
    }
  }

  void finish() override {
    end_row(line_);
    end_file();
  }

 private:
  std::int64_t line_ = 1;
  bool after_carriage_return_ = false;
};

/// Only finds where each element ends, so that the array is never in memory. The parser judges the elements.
class ArrayReader final : public JsonReader {
 public:
  using JsonReader::JsonReader;

  void feed(std::string_view text) override {
    for (const char byte : text) {
      if (place_ == Place::in_row) {
        read_in_row(byte);
      } else if (byte != ' ' && byte != '\t' && byte != '\r' && byte != '\n') {
        read_between_rows(byte);
      }
      if (byte == '\n') ++line_;
    }
  }

  void finish() override {
    if (place_ == Place::before) throw LineFault(1, "The body holds no JSON array", formats_hint);
    if (place_ == Place::after) return end_file();
    throw LineFault(place_ == Place::in_row ? row_line_ : line_, "The array is not closed after this row",
                    "The file may be cut short, or the row may lack a closing bracket or quote.");
  }

 private:
  enum class Place { before, opened, in_row, after_comma, after };

  void read_between_rows(char byte) {
    if (byte == '\0' || byte == '\xFE' || byte == '\xFF') throw LineFault(line_, "This is not UTF-8", charset_hint);
    if (const std::string cause = likely_cause({&byte, 1}, ""); !cause.empty()) {
      throw LineFault(line_, "Not valid JSON", cause);
    }
    if (place_ == Place::after) throw LineFault(line_, "There is more text after the array", formats_hint);
    if (place_ == Place::before) {
      if (byte != '[') throw LineFault(line_, "The body is not a JSON array", formats_hint);
      place_ = Place::opened;
    } else if (place_ == Place::opened && byte == ']') {
      place_ = Place::after;
    } else {
      place_ = Place::in_row;
      row_line_ = line_;
      read_in_row(byte);
    }
  }

  void read_in_row(char byte) {
    if (in_string_) {
      if (byte == '\n') throw LineFault(line_, "Not valid JSON: a string is not closed on its line");
      in_string_ = escaped_ || byte != '"';
      escaped_ = !escaped_ && byte == '\\';
    } else if (depth_ == 0 && (byte == ',' || byte == ']')) {
      if (is_blank()) throw LineFault(line_, "Not valid JSON: a comma too many");
      end_row(row_line_);
      place_ = byte == ',' ? Place::after_comma : Place::after;
      return;
    } else if (byte == '{' || byte == '[') {
      ++depth_;
    } else if (byte == '}' || byte == ']') {
      depth_ = std::max<std::int64_t>(0, depth_ - 1);
    } else {
      in_string_ = byte == '"';
    }
    gather({&byte, 1});
  }

  Place place_ = Place::before;
  std::int64_t line_ = 1;
  std::int64_t row_line_ = 1;
  std::int64_t depth_ = 0;
  bool in_string_ = false;
  bool escaped_ = false;
};

}  // namespace

std::unique_ptr<RowReader> make_ndjson_reader(const ImportOptions& options, Scratch& scratch, RowSink& sink) {
  return std::make_unique<NdjsonReader>(options, scratch, sink);
}

std::unique_ptr<RowReader> make_array_reader(const ImportOptions& options, Scratch& scratch, RowSink& sink) {
  return std::make_unique<ArrayReader>(options, scratch, sink);
}

}  // namespace outboxd
