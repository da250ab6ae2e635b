// What a box sends up to its head office: who it is, its records and its report.
#include "base/expect.hpp"
#include "base/problem.hpp"
#include "fuzz/input.hpp"
#include "peers/report.hpp"
#include "sinks/outboxd/wire.hpp"

namespace outboxd::test {
namespace {

JsonText caller_again(JsonView json) { return up::Caller::read(Fields(json)).to_json(); }
JsonText standing_again(JsonView json) { return up::Standing::read(Fields(json)).to_json(); }

JsonText document_again(JsonView row) {
  JsonWriter out;
  up::write_document(out, up::read_document(row));
  return out.take_json();
}

/// Empty if it is refused.
std::optional<JsonText> tried(JsonText (*again)(JsonView), JsonView json) try {
  return again(json);
} catch (const Problem&) {
  return std::nullopt;
}

void read_back(JsonText (*again)(JsonView), JsonView json) {
  const auto written = tried(again, json);
  if (!written) return;
  expect(again(up::unpack(up::pack(written->text())).view()) == *written, "it reads back as it was written");
}

}  // namespace

void fuzz(std::string_view input) {
  JsonText json;
  try {
    json = up::unpack(std::string(input));
  } catch (const Problem&) {
    return;
  }
  read_back(caller_again, json.view());
  read_back(standing_again, json.view());
  read_back(document_again, json.view());
  const auto report = tried([](JsonView given) { return checked_report(Fields(given)); }, json.view());
  if (report) expect(JsonText::parse(report->text()) == *report, "a report that is kept is JSON");
}

}  // namespace outboxd::test
