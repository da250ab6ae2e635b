// A CSV file. It must read the same whole and in pieces.
#include <fmt/core.h>

#include "base/expect.hpp"
#include "files/decoder.hpp"
#include "files/scratch.hpp"
#include "fuzz/input.hpp"
#include "store/store.hpp"
#include "support/fakes.hpp"

namespace outboxd::test {
namespace {

struct Transcript final : RowSink {
  void accept(ImportRow row) override { text += fmt::format("{}: {}\n", row.line, row.record.text()); }
  void refuse(const LineFault& fault) override { text += fmt::format("{}: refused\n", fault.line); }
  void pass_over(std::int64_t line, std::string_view /*text*/) override { text += fmt::format("{}: no row\n", line); }

  std::string text;
};

std::string read_in_pieces(std::string_view file, std::size_t piece_bytes) try {
  static const TempFolder folder;
  static Store store({{folder.path()}}, system_clock(), system_random());
  const ImportOptions options{
      .collection = "things",
      .format = ImportFormat::csv,
      .id_fields = {"id"},
      .declared_types = {
          {"n", {CellType::number}}, {"d", {CellType::date}}, {"b", {CellType::boolean}}, {"j", {CellType::json}}}};
  Scratch scratch(store);
  Transcript transcript;
  const auto reader = make_csv_reader(options, scratch, transcript);
  Decoder decoder("", *reader);
  for (std::size_t at = 0; at < file.size(); at += piece_bytes) decoder.feed(file.substr(at, piece_bytes));
  decoder.finish();
  return transcript.text;
} catch (const Problem&) {
  return "unreadable";
}

}  // namespace

void fuzz(std::string_view input) {
  expect(read_in_pieces(input, input.size()) == read_in_pieces(input, 1 + input.size() % 7),
         "a file reads the same wherever it is cut");
}

}  // namespace outboxd::test
