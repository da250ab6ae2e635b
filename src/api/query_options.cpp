#include "api/query_options.hpp"

#include "base/text.hpp"
#include "model/limits.hpp"
#include "store/store.hpp"
#include "store/tables/records.hpp"

namespace outboxd {
namespace {

JsonText parse_where(const std::string& text) try { return JsonText::parse(text); } catch (const Problem& problem) {
  throw Problem(code::invalid_parameter, std::string("where must be a JSON object: ") + problem.what(),
                R"(Write where={"total":{"gte":100}}, percent-encoded, or where.total[gte]=100.)");
}

/// A name unless the collection's first records have the field before the brackets, and none has the whole.
bool is_name_in(Store& store, const std::string& collection, const FieldPath& whole, const FieldPath& before_brackets) {
  constexpr int records_max = 100;
  int records = 0;
  std::size_t bytes = 0;
  bool has_whole = false;
  bool has_part = false;
  scan_records(*store.readers().for_api(), {collection}, [&](const Record& record) {
    const auto has = [&](const FieldPath& path) {
      return path.any_in(RecordView::of(record), [](JsonView /*value*/) { return true; });
    };
    has_whole = has(whole);
    has_part = has_part || has(before_brackets);
    bytes += record.data.text().size();
    return !has_whole && ++records < records_max && bytes < limits::record_bytes_max;
  });
  return has_whole || !has_part;
}

}  // namespace

Where read_where(const Call& call, const Where::IsName& is_name) try {
  constexpr std::string_view prefix = "where.";
  const auto text = call.text("where");
  Where where = text ? Where::of_records(parse_where(*text).view()) : Where();
  for (const auto& [name, value] : call.query()) {
    if (name.starts_with(prefix)) where.add_short_form(std::string_view(name).substr(prefix.size()), value, is_name);
  }
  return where;
} catch (const Problem& problem) {
  if (problem.code.status >= 500) throw;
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

RecordQuery read_record_query(Store& store, const Call& call) {
  check_collection(call.segment(0));
  call.rights().demand(Right::read, call.segment(0));
  const auto is_name = [&](const FieldPath& whole, const FieldPath& before_brackets) {
    return is_name_in(store, call.segment(0), whole, before_brackets);
  };
  RecordQuery query{call.segment(0), read_where(call, is_name), read_terms(call, "sort"), call.is_descending(),
                    call.text("prefix").value_or("")};
  if (query.descending && !query.sort.empty()) {
    throw invalid_parameter("order", "is for the order of ids. In sort, put a - before a field instead");
  }
  return query;
}

}  // namespace outboxd
