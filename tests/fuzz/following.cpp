// What one box sends to another that it follows, or that follows it.
#include "base/expect.hpp"
#include "base/problem.hpp"
#include "fuzz/input.hpp"
#include "sources/outboxd/wire.hpp"

namespace outboxd::test {
namespace {

template <typename Answer>
void read_back(JsonView json, Answer (*read)(JsonView)) {
  JsonText written;
  try {
    written = follow::to_json(read(json));
  } catch (const Problem&) {
    return;
  }
  expect(follow::to_json(read(written.view())) == written, "an answer reads back as it was written");
}

}  // namespace

void fuzz(std::string_view input) {
  if (const auto digests = follow::read_digests(input)) {
    expect(follow::read_digests(follow::to_text(*digests)) == digests, "digests read back as they were written");
  }
  JsonText json;
  try {
    json = JsonText::parse(input);
  } catch (const Problem&) {
    return;
  }
  read_back(json.view(), follow::read_changes);
  read_back(json.view(), follow::read_comparison);
  read_back(json.view(), follow::read_differences);
  read_back(json.view(), follow::read_erasures);
}

}  // namespace outboxd::test
