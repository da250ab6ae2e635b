#include "api/query_options.hpp"

#include "base/text.hpp"
#include "model/limits.hpp"

namespace outboxd {
namespace {

JsonText parse_where(const std::string& text) try { return JsonText::parse(text); } catch (const Problem& problem) {
  throw Problem(code::invalid_parameter, std::string("where must be a JSON object: ") + problem.what(),
                R"(Write where={"total":{"gte":100}}, percent-encoded, or where.total[gte]=100.)");
}

}  // namespace

Where read_where(const Call& call) try {
  constexpr std::string_view prefix = "where.";
  const auto text = call.text("where");
  Where where = text ? Where::of_records(parse_where(*text).view()) : Where();
  for (const auto& [name, value] : call.query()) {
    if (name.starts_with(prefix)) where.add_short_form(std::string_view(name).substr(prefix.size()), value);
  }
  return where;
} catch (const Problem& problem) {
  Problem refusal(code::invalid_parameter, std::string("The parameter ") + problem.what(), problem.hint);
  refusal.field = problem.field;
  throw Problem(refusal);
}

SortTerms read_terms(const Call& call, std::string_view name) {
  const auto text = call.text(name);
  if (!text) return {};
  SortTerms terms;
  for (const std::string_view term : split(*text, ',')) terms.push_back(SortTerm::parse(trim(term)));
  if (const auto flaw = flaw_in(terms, limits::query_fields_max)) throw invalid_parameter(name, *flaw);
  return terms;
}

RecordQuery read_record_query(const Call& call) {
  check_collection(call.segment(0));
  call.rights().demand(Right::read, call.segment(0));
  RecordQuery query{call.segment(0), read_where(call), read_terms(call, "sort"), call.is_descending(),
                    call.text("prefix").value_or("")};
  if (query.descending && !query.sort.empty()) {
    throw invalid_parameter("order", "is for the order of ids. In sort, put a - before a field instead");
  }
  return query;
}

}  // namespace outboxd
