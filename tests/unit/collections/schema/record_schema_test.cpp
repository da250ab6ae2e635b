#include "collections/schema/record_schema.hpp"

#include "support/catch.hpp"
#include "support/refusals.hpp"

namespace outboxd::test {
namespace {

/// `fits`, or the field at fault and what is said of it.
std::string judge(const RecordSchema& schema, const std::string& record) try {
  schema.check(JsonText::parse(record).view());
  return "fits";
} catch (const Problem& problem) {
  REQUIRE(problem.is(code::schema_violation));
  return problem.field + " | " + problem.what();
}

TEST_CASE("each keyword of a schema passes what fits, and names the field and the fault of the rest") {
  struct Row {
    const char* schema;
    const char* fits;
    const char* breaks;
    const char* field;
    const char* complaint;
  };
  static constexpr Row rows[] = {
      {R"({"type":"integer"})", "1.0", "1.5", "v", "has the wrong type"},
      {R"({"type":"integer"})", "1e30", R"("1")", "v", "has the wrong type"},
      {R"({"type":"integer"})", "-0.0", "1e-1", "v", "has the wrong type"},
      {R"({"type":"number"})", "7", "true", "v", "has the wrong type"},
      {R"({"type":["string","null"]})", "null", "0", "v", "has the wrong type"},
      {R"({"type":"boolean"})", "false", "null", "v", "has the wrong type"},
      {R"({"type":"array"})", "[]", "{}", "v", "has the wrong type"},
      {R"({"enum":[{}],"type":"object"})", "{}", "[]", "v", "has the wrong type"},
      {R"({"const":{"a":1,"b":2}})", R"({"b":2.0,"a":1})", R"({"a":1})", "v", R"(must be {"a":1,"b":2})"},
      {R"({"enum":[0,"x"]})", "0.0", "false", "v", R"(must be one of [0,"x"])"},
      {R"({"minimum":0.1})", "0.1", "0.09999999999999999999", "v", "must be at least 0.1"},
      {R"({"maximum":5})", R"("9")", "6", "v", "must be at most 5"},
      {R"({"exclusiveMinimum":0})", "1e-300", "0", "v", "must be more than 0"},
      {R"({"exclusiveMaximum":5})", "4.9", "5.0", "v", "must be less than 5"},
      {R"({"multipleOf":0.01})", "19.99", "19.999", "v", "must be a multiple of 0.01"},
      {R"({"minLength":2})", R"("ab")", R"("\ud83d\ude00")", "v", "must have at least 2 characters"},
      {R"({"maxLength":1})", R"("é")", R"("ab")", "v", "must have at most 1 character"},
      {R"({"pattern":"b+"})", R"("abc")", R"("ac")", "v", R"(must match "b+")"},
      {R"({"format":"date"})", R"("2024-02-29")", R"("2026-02-29")", "v", "must have the format date"},
      {R"({"format":"time"})", R"("09:26:53Z")", R"("24:00:00Z")", "v", "must have the format time"},
      {R"({"format":"email"})", R"("a@b.example")", R"("a@b@c")", "v", "must have the format email"},
      {R"({"format":"uuid"})", R"("123e4567-E89B-12d3-a456-426614174000")", R"("123e4567")", "v",
       "must have the format uuid"},
      {R"({"format":"colour","x-note":1,"type":"string"})", R"("?")", "1", "v", "has the wrong type"},
      {R"({"minItems":1})", "{}", "[]", "v", "must have at least 1 item"},
      {R"({"maxItems":2})", "[1,2]", "[1,2,3]", "v", "must have at most 2 items"},
      {R"({"uniqueItems":true})", R"([1,"1",true])", "[[1],[1.0]]", "v", "must not hold a value twice"},
      {R"({"items":{"minimum":1}})", "[]", "[1,1,0,0]", "v.2", "must be at least 1"},
      {R"({"items":[{"const":1}]})", "[1,2]", "[2]", "v.0", "must be 1"},
      {R"({"items":[true,true],"additionalItems":false})", "[1]", "[1,2,3]", "v.2", "is not allowed"},
      {R"({"contains":{"const":1}})", "[0,1]", "[]", "v", "must hold an item that fits the schema under contains"},
      {R"({"minProperties":1})", "[]", "{}", "v", "must have at least 1 field"},
      {R"({"maxProperties":1})", R"({"a":1})", R"({"a":1,"b":1})", "v", "must have at most 1 field"},
      {R"({"required":["a","it's"]})", R"({"it's":null,"\u0061":1})", R"({"a":1})", "v.it's", "is required"},
      {R"({"required":["a"]})", "7", "{}", "v.a", "is required"},
      {R"({"properties":{"b":false}})", R"({"a":1})", R"({"a":{"b":1},"b":1})", "v.b", "is not allowed"},
      {R"({"properties":{"$ref":{"const":1}}})", R"({"$ref":1})", R"({"$ref":2})", "v.$ref", "must be 1"},
      {R"({"properties":{"a":{}},"additionalProperties":false})", R"({"a":1})", R"({"b":1})", "v.b", "is not allowed"},
      {R"({"patternProperties":{"^n":{"const":1}}})", R"({"n":1,"a":2})", R"({"no":2})", "v.no", "must be 1"},
      {R"({"patternProperties":{"^n":{}},"additionalProperties":false})", R"({"n":1})", R"({"a":1})", "v.a",
       "is not allowed"},
      {R"({"propertyNames":{"maxLength":1}})", R"({"a":1})", R"({"ab":1})", "v.ab",
       "has a name that propertyNames does not allow"},
      {R"({"dependencies":{"card":["pin"]}})", R"({"pin":1})", R"({"card":1})", "v.pin", "is required"},
      {R"({"dependencies":{"a":[],"card":{"required":["pin"]}}})", R"({"a":1})", R"({"card":1})", "v.pin",
       "is required"},
      {R"({"allOf":[{"minimum":1},{"maximum":2}]})", "2", "3", "v", "must be at most 2"},
      {R"({"anyOf":[{"required":["a"]},{"required":["b"]}]})", R"({"b":1})", "{}", "v",
       "must fit at least one schema of anyOf"},
      {R"({"oneOf":[{"minimum":1},{"maximum":5}]})", "0", "3", "v", "must fit exactly one schema of oneOf"},
      {R"({"oneOf":[{"const":1},{"const":2}]})", "2", "3", "v", "must fit exactly one schema of oneOf"},
      {R"({"not":{"not":{"const":1}}})", "1", "2", "v", "must not fit the schema under not"},
      {R"({"if":{"minimum":5},"then":{"const":7}})", "1", "6", "v", "must be 7"},
      {R"({"if":{"items":{"minItems":1}},"else":{"maxItems":1}})", "[[]]", "[[],[]]", "v", "must have at most 1 item"},
      {R"({"if":{"patternProperties":{"a":false}},"then":false})", R"({"a":1})", "{}", "v", "is not allowed"},
      {R"({"if":{"$ref":"#/$defs/node"},"then":false})", R"({"n":"x"})", R"({"n":1})", "v", "is not allowed"},
      {R"({"anyOf":[{"$ref":"#/$defs/node"},{"minProperties":2}]})", R"({"n":"x","m":1})", R"({"n":"x"})", "v",
       "must fit at least one schema of anyOf"},
      {R"({"not":{"const":1},"$ref":"#/$defs/node"})", R"({"next":{"n":1}})", R"({"next":{"n":"x"}})", "v.next.n",
       "has the wrong type"},
      {R"({"$ref":"#/$defs/node","required":["n"]})", R"({"n":1})", "{}", "v.n", "is required"},
      {R"({"$ref":"#/$defs/a~1b%20c"})", "1", "2", "v", "must be 1"},
  };
  const std::string opening = R"({"$defs":{"a/b c":{"const":1},"node":{"properties":{"n":{"type":"number"},)"
                              R"("next":{"$ref":"#/$defs/node"}}}},"properties":{"v":)";
  for (const Row& row : rows) {
    INFO(row.schema);
    const RecordSchema schema(JsonText::parse(opening + row.schema + "}}").view());
    const std::string field = row.field;
    CHECK(judge(schema, std::string(R"({"v":)") + row.fits + '}') == "fits");
    CHECK(judge(schema, std::string(R"({"u":[0],"v":)") + row.breaks + R"(,"w":0})") ==
          std::string(field)
              .append(" | The record breaks the collection's schema: ")
              .append(field + ' ' + row.complaint));
  }
}

TEST_CASE("a fault of the whole record names no field") {
  CHECK(judge(RecordSchema(JsonView::trusted("false")), "{}") ==
        " | The record breaks the collection's schema: it is not allowed");
}

TEST_CASE("a schema that could not be enforced is refused, with its path") {
  static constexpr std::pair<const char*, const char*> rows[] = {
      {R"(7)", "schema"},
      {R"({"requird":[]})", "schema.requird"},
      {R"({"type":"text"})", "schema.type"},
      {R"({"type":[]})", "schema.type"},
      {R"({"required":"a"})", "schema.required"},
      {R"({"enum":1})", "schema.enum"},
      {R"({"minimum":"1"})", "schema.minimum"},
      {R"({"multipleOf":0})", "schema.multipleOf"},
      {R"({"minItems":-1})", "schema.minItems"},
      {R"({"maxProperties":"1"})", "schema.maxProperties"},
      {R"({"pattern":"(a)\\1"})", "schema.pattern"},
      {R"({"anyOf":[]})", "schema.anyOf"},
      {R"({"oneOf":[{},{"not":1}]})", "schema.oneOf.1.not"},
      {R"({"dependencies":[]})", "schema.dependencies"},
      {R"({"dependencies":{"a":[1]}})", "schema.dependencies.a"},
      {R"({"properties":{"a":{"maxLength":1.5}}})", "schema.properties.a.maxLength"},
      {R"({"$ref":"other.json"})", "schema.$ref"},
      {R"({"$ref":"#/$defs/none"})", "schema.$ref"},
      {R"({"$ref":"#"})", "schema"},
      {R"({"anyOf":[{"not":{"$ref":"#"}}]})", "schema"},
      {R"({"if":{"$ref":"#"}})", "schema"},
  };
  for (const auto& row : rows) {
    INFO(row.first);
    CHECK(result_or_refusal([&] { return judge(RecordSchema(JsonView::trusted(row.first)), "{}"); }) ==
          std::string("invalid_field at ") + row.second);
  }
}

TEST_CASE("a schema may lead back to itself inside the record, as deep as a record goes") {
  const RecordSchema schema(JsonView::trusted(R"({"anyOf":[{"const":1},{"type":"array","contains":{"$ref":"#"}}]})"));
  const auto nested = [](char core) {
    return std::string(JsonText::depth_max, '[') + core + std::string(JsonText::depth_max, ']');
  };
  CHECK(judge(schema, nested('1')) == "fits");
  CHECK_THAT(judge(schema, nested('2')), Catch::EndsWith("anyOf"));
}

}  // namespace
}  // namespace outboxd::test
