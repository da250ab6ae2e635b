// The only file that includes libcsv.
#include "files/csv/splitter.hpp"

#include <csv.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace outboxd {
namespace {

constexpr unsigned char lenient = CSV_REPALL_NL | CSV_EMPTY_IS_NULL;
constexpr unsigned char strict = lenient | CSV_STRICT | CSV_STRICT_FINI;
constexpr const char* quote_hint =
    R"(A cell that starts with a quote ends with one, and any quote inside it is doubled: "3"" pipe".)";

int is_space(unsigned char byte) { return byte == ' ' ? 1 : 0; }
int is_nothing(unsigned char /*byte*/) { return 0; }
bool is_line_end(char byte) { return byte == '\n' || byte == '\r'; }

}  // namespace

CsvSplitter::CsvSplitter(CsvDialect dialect, std::int64_t first_line, std::function<void(const CsvRow&)> take)
    : parser_(std::make_unique<csv_parser>()), take_(std::move(take)), first_line_(first_line) {
  csv_init(parser_.get(), strict);
  csv_set_delim(parser_.get(), static_cast<unsigned char>(dialect.separator));
  // Left to itself it would trim every cell, and grow its buffer by 128 bytes at a time.
  csv_set_space_func(parser_.get(), dialect.is_padded ? is_space : is_nothing);
  csv_set_blk_size(parser_.get(), 64 * kib);
}

CsvSplitter::~CsvSplitter() { csv_free(parser_.get()); }

void CsvSplitter::feed(std::string_view text) {
  while (!text.empty()) {
    const auto end = static_cast<std::size_t>(std::ranges::find_if(text, is_line_end) - text.begin());
    const std::string_view piece = text.substr(0, end + 1);
    text.remove_prefix(piece.size());
    const bool is_read = line_ >= first_line_;
    if (is_read && !row_.fault) parse(piece);

    if (is_line_end(piece.back())) {
      if (!after_carriage_return_ || piece != "\n") ++line_;
      if (row_ended_ || row_.fault || !is_read) end_row();
    }
    after_carriage_return_ = piece.back() == '\r';
  }
}

void CsvSplitter::finish() {
  if (!row_.fault && csv_fini(parser_.get(), on_cell, on_row, this) != 0) throw unclosed_quote();
  end_row();
}

void CsvSplitter::parse(std::string_view piece) {
  row_bytes_ += piece.size();
  if (row_bytes_ > limits::import_row_bytes_max) {
    if (line_ > cell_line_) throw unclosed_quote();
    throw LineFault(row_.line, "The row is too long: a record is at most " + format_size(limits::record_bytes_max));
  }
  for (;;) {
    piece.remove_prefix(csv_parse(parser_.get(), piece.data(), piece.size(), on_cell, on_row, this));
    if (piece.empty()) return;
    if (csv_error(parser_.get()) != CSV_EPARSE) throw std::bad_alloc();
    if (parser_->quoted != 0) break;
    // Strict parsing refuses the quote in `3" pipe`. Lenient parsing throughout would let an unclosed quote swallow
    // rows, so it gets this one byte only.
    csv_set_opts(parser_.get(), lenient);
    csv_parse(parser_.get(), piece.data(), 1, on_cell, on_row, this);
    csv_set_opts(parser_.get(), strict);
    piece.remove_prefix(1);
  }
  if (line_ > row_.line) throw unclosed_quote();
  row_.fault.emplace(line_, "A quoted cell goes on after its closing quote", quote_hint);
  reset_parser();
}

void CsvSplitter::end_row() {
  const bool is_blank = std::ranges::all_of(row_.cells, [](const std::string& cell) { return trim(cell).empty(); });
  if (!row_.fault && row_.cells.size() > limits::import_columns_max) {
    row_.fault.emplace(row_.line, fmt::format("A row has at most {} cells", limits::import_columns_max));
  }
  if (row_.fault || !is_blank) take_(row_);
  row_.cells.clear();
  row_.is_bare.clear();
  row_.fault.reset();
  row_.line = cell_line_ = line_;
  row_bytes_ = 0;
  row_ended_ = false;
}

void CsvSplitter::reset_parser() { csv_fini(parser_.get(), nullptr, nullptr, nullptr); }

LineFault CsvSplitter::unclosed_quote() const {
  return {cell_line_, "A quote that opens on this line is not closed at the end of a cell", quote_hint};
}

void CsvSplitter::on_cell(void* bytes, std::size_t size, void* self) {
  auto& splitter = *static_cast<CsvSplitter*>(self);
  splitter.cell_line_ = splitter.line_;
  if (splitter.row_.cells.size() > limits::import_columns_max) return;
  splitter.row_.is_bare.push_back(bytes == nullptr);
  splitter.row_.cells.emplace_back(size == 0 ? "" : static_cast<const char*>(bytes), size);
}

void CsvSplitter::on_row(int /*terminator*/, void* self) { static_cast<CsvSplitter*>(self)->row_ended_ = true; }

}  // namespace outboxd
