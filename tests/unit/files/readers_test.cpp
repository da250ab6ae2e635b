#include <span>

#include "files/decoder.hpp"
#include "files/scratch.hpp"
#include "support/catch.hpp"
#include "support/rig.hpp"

namespace outboxd::test {
namespace {

/// What a text means under each notation; empty where it means nothing.
struct Reading {
  const char* text;
  const char* first;
  const char* second;
};

void check_readings(Readings (*read)(std::string_view), std::span<const Reading> rows) {
  for (const auto& [text, first, second] : rows) {
    INFO(text);
    const Readings readings = read(text);
    CHECK(readings.first == first);
    CHECK(readings.second == second);
  }
}

TEST_CASE("a number is read with a decimal point, and with a decimal comma") {
  static constexpr Reading rows[] = {
      {"0", "0", "0"},
      {"007", "7", "7"},
      {"12345678901234567890123", "12345678901234567890123", "12345678901234567890123"},
      {"12E3", "12E3", "12E3"},
      {"(5)", "-5", "-5"},
      {"5-", "-5", "-5"},
      {"-1234.50", "-1234.50", ""},
      {"1,234.50", "1234.50", ""},
      {"1'234.5", "1234.5", ""},
      {"1,234,567", "1234567", ""},
      {".5", "0.5", ""},
      {"0.200", "0.200", ""},
      {"$1.50", "1.50", ""},
      {"1.234,50", "", "1234.50"},
      {"1 234,5", "", "1234.5"},
      {"0,5", "", "0.5"},
      {"1,50 €", "", "1.50"},
      {"1.200", "1.200", "1200"},
      {"1,200", "1200", "1.200"},
      {"", "", ""},
      {"-", "", ""},
      {"--5", "", ""},
      {"1.2.3", "", ""},
      {"1,23.4", "", ""},
      {"5 kg", "", ""},
      {"5%", "", ""},
      {"0x10", "", ""},
      {"NaN", "", ""},
  };
  check_readings(read_number, rows);
}

TEST_CASE("a date is read with the day first, and with the month first") {
  static constexpr Reading rows[] = {
      {"2026-01-31", "2026-01-31", "2026-01-31"},
      {"2026-01-02", "2026-01-02", "2026-01-02"},
      {"20260131", "2026-01-31", "2026-01-31"},
      {"2026年1月31日", "2026-01-31", "2026-01-31"},
      {"31 Jan 2026", "2026-01-31", "2026-01-31"},
      {"March 1, 2026", "2026-03-01", "2026-03-01"},
      {"1. März 2026", "2026-03-01", "2026-03-01"},
      {"1 août 2026", "2026-08-01", "2026-08-01"},
      {"2026-01-31 00:00:00", "2026-01-31", "2026-01-31"},
      {"2024-02-29", "2024-02-29", "2024-02-29"},
      {"3/3/2026", "2026-03-03", "2026-03-03"},
      {"31.01.2026", "2026-01-31", ""},
      {"1/31/2026", "", "2026-01-31"},
      {"1/2/2026", "2026-02-01", "2026-01-02"},
      {"2026-02-29", "", ""},
      {"2100-02-29", "", ""},
      {"31.04.2026", "", ""},
      {"13/13/2026", "", ""},
      {"31.01.26", "", ""},
      {"2026-01-31 09:30", "", ""},
      {"46053", "", ""},
      {"", "", ""},
  };
  check_readings(read_date, rows);
}

/// Notes what a reader finds at each line.
struct Transcript final : RowSink {
  void accept(ImportRow row) override { note(row.line, row.record.text()); }
  void refuse(const LineFault& fault) override { note(fault.line, "bad"); }
  void pass_over(std::int64_t line, std::string_view /*text*/) override { note(line, "passed"); }

  void note(std::int64_t line, std::string_view what) {
    text.append(text.empty() ? "" : " ").append(std::to_string(line)).append(":").append(what);
  }

  std::string text;
};

struct File {
  std::string_view bytes;
  /// Each row as `LINE:RECORD`, `LINE:bad` or `LINE:passed`; or `refused at LINE` for the whole file.
  const char* transcript;
  const char* charset = "";
};

/// The ids are in `id`. Four fields have a type, in any file that names them.
ImportOptions options_for(ImportFormat format, const File& file) {
  ImportOptions options{.format = format, .id_fields = {"id"}};
  static constexpr std::pair<const char*, CellType> typed[] = {
      {"qty", CellType::number}, {"day", CellType::date}, {"paid", CellType::boolean}, {"extra", CellType::json}};
  for (const auto& [name, type] : typed) {
    if (file.bytes.find(name) != std::string_view::npos) options.types[name] = {type};
  }
  return options;
}

/// However the file is cut into pieces, it reads the same.
void check_files(ImportFormat format, decltype(make_csv_reader)* make_reader, std::span<const File> files) {
  const Rig rig;
  for (const File& file : files) {
    for (const std::size_t piece : {file.bytes.size(), std::size_t{1}}) {
      INFO(file.bytes << " in pieces of " << piece);
      const ImportOptions options = options_for(format, file);
      Scratch scratch(*rig.store);
      Transcript found;
      const auto reader = make_reader(options, scratch, found);
      Decoder decoder(file.charset, *reader);
      try {
        for (std::size_t at = 0; at < file.bytes.size(); at += piece) decoder.feed(file.bytes.substr(at, piece));
        decoder.finish();
      } catch (const LineFault& fault) {
        found.text = "refused at " + std::to_string(fault.line);
      }
      CHECK(found.text == file.transcript);
    }
  }
}

TEST_CASE("CSV is read as people save it") {
  constexpr const char* clean = R"(2:{"id":"a","v":"007"})";
  static constexpr File files[] = {
      {"id,v\na,007\n", clean},
      {"id;v\r\na;007", clean},
      {"id\tv\ra\t007\r", clean},
      {"id|v\na|007\n\n", clean},
      {" ID ,v,\na,007,\n", clean},
      {"id, v\na, 007\n", clean},
      {"id,v\na, x \n", R"(2:{"id":"a","v":" x "})"},
      {"sep=;\nid;v\na;1,2\n", R"(1:passed 3:{"id":"a","v":"1,2"})"},
      {"Stock list\n\nid,v\na,\n", R"(1:passed 4:{"id":"a","v":""})"},
      {"id,v\na,\"1,\"\"2\"\"\n3\"\nb,3\" pipe\n", R"(2:{"id":"a","v":"1,\"2\"\n3"} 4:{"id":"b","v":"3\" pipe"})"},
      {"id,v\na,1,2\nb,x\nc\n", R"(2:bad 3:{"id":"b","v":"x"} 4:bad)"},
      {"id,v\na,x\nid,v\n", R"(2:{"id":"a","v":"x"} 3:bad)"},
      {"id,v\na,x\nb,\"open\nc,x\n", "refused at 3"},
      {"id,v,v\na,1,2\n", "refused at 1"},
      {"sku,v\na,1\n", "refused at 1"},
  };
  check_files(ImportFormat::csv, make_csv_reader, files);
}

TEST_CASE("a typed cell is read as its column shows, and never guessed") {
  static constexpr File files[] = {
      {"id;qty\na;1.200\nb;0,5\n", R"(2:{"id":"a","qty":1200} 3:{"id":"b","qty":0.5})"},
      {"id;qty\na;1.200\nb;0.5\n", R"(2:{"id":"a","qty":1.200} 3:{"id":"b","qty":0.5})"},
      {"id;qty\na;1.200\n", "refused at 2"},
      {"id,qty\na,1.200\n", R"(2:{"id":"a","qty":1.200})"},
      {"id,qty\na,\nb,5 kg\nc,7\n", R"(2:{"id":"a","qty":null} 3:bad 4:{"id":"c","qty":7})"},
      {"id,day\na,1/2/2026\nb,13/2/2026\n", R"(2:{"id":"a","day":"2026-02-01"} 3:{"id":"b","day":"2026-02-13"})"},
      {"id,day\na,1/2/2026\nb,2/13/2026\n", R"(2:{"id":"a","day":"2026-01-02"} 3:{"id":"b","day":"2026-02-13"})"},
      {"id,day\na,1/2/2026\n", "refused at 2"},
      {"id,paid\na,Yes\nb,FAUX\nc,maybe\n", R"(2:{"id":"a","paid":true} 3:{"id":"b","paid":false} 4:bad)"},
      {"id;extra\na;[1.0, null]\nb;[\n", R"(2:{"id":"a","extra":[1.0,null]} 3:bad)"},
      {"id,qty\na,1\nb,2\nTotal,3\n", R"(2:{"id":"a","qty":1} 3:{"id":"b","qty":2} 4:bad)"},
  };
  check_files(ImportFormat::csv, make_csv_reader, files);
}

TEST_CASE("a file is decoded as its charset says, and never by a guess") {
  using namespace std::string_view_literals;
  static constexpr File files[] = {
      {"\xEF\xBB\xBFid,v\na,é\n", R"(2:{"id":"a","v":"é"})"},
      {"id,v\na,\xE9\nb,x\n", R"(2:bad 3:{"id":"b","v":"x"})"},
      {"id,v\na,\xE9\x80\n", R"(2:{"id":"a","v":"é€"})", "windows-1252"},
      {"\xFF\xFEi\0d\0\n\0\x3D\xD8\x00\xDE\n\0"sv, R"(2:{"id":"😀"})", "utf-16"},
      {"id,v\na,x\nb,\xE9\n", "refused at 3", "ascii"},
      {"\xFF\xFEi\0d\0\n\0x"sv, "refused at 2", "utf-16"},
  };
  check_files(ImportFormat::csv, make_csv_reader, files);
}

TEST_CASE("NDJSON is read a line at a time, with its digits and its order") {
  static constexpr File files[] = {
      {"{\"z\": 1.50, \"id\": 7}\r\n\n{\"id\":\"b\"}", R"(1:{"z":1.50,"id":7} 3:{"id":"b"})"},
      {"{\"id\":1}\n{\"id\":\n{\"id\":3}\n", R"(1:{"id":1} 2:bad 3:{"id":3})"},
      {"{\"id\":1}\n[1]\n{}\n{\"id\":true}\n{\"id\":1,\"id\":2}\n", R"(1:{"id":1} 2:bad 3:bad 4:bad 5:bad)"},
      {"{\"id\":\"\xE9\"}\n{\"id\":2}\n", R"(1:bad 2:{"id":2})"},
      {R"({"id":1,"qty":"1,234.50","in":{"qty":"1"}})", R"(1:{"id":1,"qty":1234.50,"in":{"qty":"1"}})"},
  };
  check_files(ImportFormat::ndjson, make_ndjson_reader, files);
}

TEST_CASE("a JSON array is read an element at a time, and refused if it is broken") {
  static constexpr File files[] = {
      {" [ ] ", ""},
      {"[\n{\"id\":1,\n\"v\":\"],\\\"{\"},\n{\"id\":2,\"v\":[{}]}\n]\n",
       R"(2:{"id":1,"v":"],\"{"} 4:{"id":2,"v":[{}]})"},
      {"[{\"id\":1},\n{}]", R"(1:{"id":1} 2:bad)"},
      {R"({"id":1})", "refused at 1"},
      {R"([{"id":1})", "refused at 1"},
      {R"([{"id":1},])", "refused at 1"},
      {R"([{"id":1} {"id":2}])", "refused at 1"},
      {"[{\"id\":1}]\n[]", "refused at 2"},
  };
  check_files(ImportFormat::array, make_array_reader, files);
}

}  // namespace
}  // namespace outboxd::test
