#include "api/query_options.hpp"

#include <fmt/core.h>

#include "api/parameters.hpp"
#include "base/text.hpp"
#include "model/filter.hpp"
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
             "the number or the string, and nothing after the `=` matches what is missing, null or empty",
     .schema =
         R"({"type":"object","propertyNames":{"pattern":"^where\\."},"additionalProperties":{"type":"string"}})"});
const TextParameter prefix({.name = "prefix", .help = "Only ids that start with this"});
const TextParameter sort(
    {.name = "sort",
     .help = "Dotted paths, `@id`, `@created_at` or `@updated_at` between commas, with `-` for descending",
     .schema = R"({"type":"string","examples":["-total,till"]})"});
const TextParameter tz(
    {.name = "tz",
     .help = "The time zone of dates, and of times with no offset. By default the setting `time_zone`",
     .schema = R"({"type":"string","examples":["Europe/Berlin"]})"});

}  // namespace param

namespace {

JsonText parse_where(const std::string& text) try { return JsonText::parse(text); } catch (const Problem& problem) {
  throw Problem(code::invalid_parameter, std::string("where must be a JSON object: ") + problem.what(),
                R"(Write where={"total":{"gte":100}}, percent-encoded, or where.total[gte]=100.)");
}

Where read_where_in(const Call& call, const Zone& zone) try {
  const auto text = call.get(param::where);
  Where where = text ? Where::of_records(parse_where(*text).view(), zone) : Where(zone);
  for (const auto& [name, value] : call.get(param::short_where)) where.add_short_form(name, value);
  return where;
} catch (const Problem& problem) {
  Problem refusal(code::invalid_parameter, std::string("The parameter ") + problem.what(), problem.hint);
  refusal.field = problem.field;
  throw Problem(refusal);
}

}  // namespace

Zone read_zone(const Call& call) {
  const auto name = call.takes(param::tz) ? call.get(param::tz) : std::nullopt;
  if (!name) return box_zone();
  if (const auto zone = Zone::named(*name)) return *zone;
  throw invalid_parameter(param::tz, why_no_zone(*name));
}

Where read_where(const Call& call) { return read_where_in(call, read_zone(call)); }

SortTerms read_terms(const Call& call, const TextParameter& parameter) {
  const auto text = call.get(parameter);
  if (!text) return {};
  SortTerms terms;
  for (const std::string_view term : split(*text, ',')) terms.push_back(SortTerm::parse(trim(term)));
  if (const auto flaw = flaw_in(terms, limits::query_fields_max)) throw invalid_parameter(parameter, *flaw);
  return terms;
}

void read_sort(const Call& call, RecordQuery& query) {
  query.sort = read_terms(call, param::sort);
  if (query.sort.empty() || !query.sort.front().field.is_id()) return;
  query.descending = query.sort.front().descending;
  query.sort.clear();
}

RecordQuery read_record_query(const Call& call) {
  const std::string& collection = call.get(param::collection);
  check_collection(collection);
  call.rights().demand(Right::read, collection);
  return {.collection = collection, .where = read_where(call), .id_prefix = call.get(param::prefix).value_or("")};
}

std::optional<std::string> read_type_list(const Call& call) {
  const auto text = call.get(param::type);
  if (!text) return std::nullopt;
  std::vector<std::string_view> patterns = split(*text, ',');
  for (std::string_view& pattern : patterns) {
    pattern = trim(pattern);
    if (is_type_pattern(std::string(pattern))) continue;
    throw invalid_parameter(param::type,
                            fmt::format("holds {}, which is not a type or a pattern with *", quote(pattern)));
  }
  return join(patterns, ",");
}

}  // namespace outboxd
