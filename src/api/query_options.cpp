#include "api/query_options.hpp"

#include "api/parameters.hpp"
#include "base/text.hpp"
#include "model/limits.hpp"

namespace outboxd {
namespace param {

const TextParameter where(
    {.name = "where",
     .help = "Conditions as a JSON object, in the language of a destination's `where`",
     .schema = R"({"type":"string","contentMediaType":"application/json","examples":["{\"total\":{\"gte\":100}}"]})"});
const FamilyParameter short_where(
    {.name = "where.*",
     .help = "Any number of `where.PATH=VALUE` and `where.PATH[OPERATOR]=VALUE`. In a test of equality, `42` matches "
             "the number or the string",
     .schema =
         R"({"type":"object","propertyNames":{"pattern":"^where\\."},"additionalProperties":{"type":"string"}})"});
const TextParameter prefix({.name = "prefix", .help = "Only ids that start with this"});
const TextParameter sort(
    {.name = "sort",
     .help = "Dotted paths, `@created_at` or `@updated_at` between commas, with `-` for descending",
     .schema = R"({"type":"string","examples":["-total,till"]})"});

}  // namespace param

namespace {

JsonText parse_where(const std::string& text) try { return JsonText::parse(text); } catch (const Problem& problem) {
  throw Problem(code::invalid_parameter, std::string("where must be a JSON object: ") + problem.what(),
                R"(Write where={"total":{"gte":100}}, percent-encoded, or where.total[gte]=100.)");
}

}  // namespace

Where read_where(const Call& call) try {
  const auto text = call.get(param::where);
  Where where = text ? Where::of_records(parse_where(*text).view()) : Where();
  for (const auto& [name, value] : call.get(param::short_where)) where.add_short_form(name, value);
  return where;
} catch (const Problem& problem) {
  Problem refusal(code::invalid_parameter, std::string("The parameter ") + problem.what(), problem.hint);
  refusal.field = problem.field;
  throw Problem(refusal);
}

SortTerms read_terms(const Call& call, const TextParameter& parameter) {
  const auto text = call.get(parameter);
  if (!text) return {};
  SortTerms terms;
  for (const std::string_view term : split(*text, ',')) terms.push_back(SortTerm::parse(trim(term)));
  if (const auto flaw = flaw_in(terms, limits::query_fields_max)) throw invalid_parameter(parameter, *flaw);
  return terms;
}

RecordQuery read_record_query(const Call& call) {
  const std::string& collection = call.get(param::collection);
  check_collection(collection);
  call.rights().demand(Right::read, collection);
  return {.collection = collection, .where = read_where(call), .id_prefix = call.get(param::prefix).value_or("")};
}

}  // namespace outboxd
