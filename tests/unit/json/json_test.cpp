#include "json/view.hpp"

#include "json/writer.hpp"
#include "support/catch.hpp"
#include "support/fakes.hpp"

namespace outboxd::test {

TEST_CASE("parsing drops white space between tokens and nothing else") {
  CHECK(
      JsonText::parse("\xEF\xBB\xBF { \"z\" : 12.50 ,\n \"\\u0061 \\\" \" : [ 1E3, 18446744073709551617 ] }").text() ==
      R"({"z":12.50,"\u0061 \" ":[1E3,18446744073709551617]})");
}

TEST_CASE("white space goes wherever it stands alone between tokens") {
  const std::vector<std::string> tokens{"{", R"("a b")", ":", "[", "1", ",", R"(" c ")", ",", "true", "]", "}"};
  for (std::size_t gap = 0; gap <= tokens.size(); ++gap) {
    for (const char* blank : {" ", "\t", "\r\n  "}) {
      std::string text;
      for (std::size_t at = 0; at < tokens.size(); ++at) text.append(at == gap ? blank : "").append(tokens[at]);
      if (gap == tokens.size()) text += blank;
      CHECK(JsonText::parse(text).text() == R"({"a b":[1," c ",true]})");
    }
  }
  CHECK(JsonText::parse(R"(["a, b : [ c ]"])").text() == R"(["a, b : [ c ]"])");
}

TEST_CASE("a repeated key is found among any number of others") {
  std::string members = R"("":{"k1":0})";
  for (int count = 1; count < 60; ++count) {
    members += ",\"k" + std::to_string(count) + R"(":{"":1,"k1":2})";
    CAPTURE(count);
    CHECK(problem_code([&] { JsonText::parse('{' + members + '}'); }) == "none");
    CHECK(problem_code([&] { JsonText::parse('{' + members + R"(,"k1":0})"); }) == "duplicate_key");
    CHECK(problem_code([&] { JsonText::parse('{' + members + R"(,"":0})"); }) == "duplicate_key");
  }
}

TEST_CASE("JSON that could be read in two ways is refused") {
  const auto [text, code] = GENERATE(table<std::string, std::string>({
      {"", "invalid_json"},
      {"{} {}", "invalid_json"},
      {std::string("{}\0x", 4), "invalid_json"},
      {"\"\xC3\"", "invalid_json"},
      {R"("\ud800")", "invalid_json"},
      {R"("\udc00")", "invalid_json"},
      {R"({"a":1,"b":{"a":1},"\u0061":2})", "duplicate_key"},
      {R"({"a":{"a":1},"b":[{"a":1},{"a":2}]})", "none"},
      {R"({")" + std::string(9000, 'a') + R"(":1,"\u0061)" + std::string(8999, 'a') + R"(":2})", "duplicate_key"},
      {"1e309", "number_out_of_range"},
      {std::string(400, '9'), "number_out_of_range"},
      {std::string(64, '[') + std::string(64, ']'), "none"},
      {std::string(65, '[') + std::string(65, ']'), "too_deep"},
  }));
  CAPTURE(text);
  CHECK(problem_code([text = text] { JsonText::parse(text); }) == code);
}

TEST_CASE("a merge patch keeps the place and spelling of what it leaves alone") {
  const auto [target, patch, result] = GENERATE(table<std::string, std::string, std::string>({
      {R"({"z":1.0,"10":2,"2":3})", R"({"10":4,"a":5})", R"({"z":1.0,"10":4,"2":3,"a":5})"},
      {R"({"a":1})", R"({"\u0061":2})", R"({"a":2})"},
      {R"({"a":{"b":1,"c":2}})", R"({"a":{"b":null},"x":null})", R"({"a":{"c":2}})"},
      {R"({"a":[1,2]})", R"({"a":{"b":{"c":null}}})", R"({"a":{"b":{}}})"},
      {R"({"a":{"b":1},"n":null})", R"({"a":[null]})", R"({"a":[null],"n":null})"},
  }));
  CHECK(merge_patch(JsonView::trusted(target), JsonView::trusted(patch)).text() == result);
}

TEST_CASE("a path reaches through objects, lists and strings full of punctuation") {
  const JsonText json = JsonText::parse(R"({"s":"},\":[\\","l":[{"a":1},{"a":"\u00e9"}]})");
  CHECK(json.view().at_path("s")->string() == "},\":[\\");
  CHECK(json.view().at_path("l.1.a")->string() == "é");
  CHECK_FALSE(json.view().at_path("l.2.a"));
  CHECK_FALSE(json.view().at_path("s.x"));
}

TEST_CASE("numbers compare exactly") {
  CHECK(compare_json_numbers("12.50", "1.25e+1") == 0);
  CHECK(compare_json_numbers("-0", "0.0") == 0);
  CHECK(compare_json_numbers("9007199254740993", "9007199254740992") > 0);
  CHECK(compare_json_numbers("-2", "-10") > 0);
  CHECK(compare_json_numbers("0.09", "0.1") < 0);
  CHECK(compare_json_numbers("-1", "0") < 0);
}

TEST_CASE("bytes that are not UTF-8 are written as valid JSON") {
  CHECK(JsonWriter().value("a\xFF\n").take() == "\"a\xEF\xBF\xBD\\n\"");
}

}  // namespace outboxd::test
