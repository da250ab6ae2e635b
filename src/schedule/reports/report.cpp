#include "schedule/reports/report.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "collections/queries/grouping.hpp"
#include "json/writer.hpp"
#include "model/limits.hpp"

namespace outboxd {
namespace {

/// Of `report`, and again of the event's own data, which leaves most of an event for the totals.
constexpr std::size_t given_bytes_max = limits::action_bytes_max;
/// For all that is added but the items.
constexpr std::size_t frame_bytes = kib;

Problem invalid(const std::string& field, std::string_view complaint) {
  return Fields(JsonView::trusted("{}")).invalid(field, complaint);
}

void check_own_data(JsonView data) {
  if (!data.is(JsonType::object) || data.text().size() > given_bytes_max) {
    throw invalid("data", "must be an object of at most " + format_size(given_bytes_max) + " to take a report");
  }
  for (const char* added : {"items", "from", "to", "left_out", "error"}) {
    if (data.find(added)) throw invalid("data", fmt::format(R"(cannot have "{}", which the report adds)", added));
  }
}

SortTerms read_terms(Fields& fields, std::string_view name) {
  SortTerms terms;
  for (const std::string& text : fields.strings(name).value_or(std::vector<std::string>())) {
    terms.push_back(SortTerm::parse(text));
  }
  if (terms.empty()) return terms;
  if (const auto flaw = flaw_in(terms, limits::query_fields_max)) throw fields.invalid(name, *flaw);
  if (name != "group_by" && std::ranges::any_of(terms, &SortTerm::descending)) {
    throw fields.invalid(name, "takes fields with no - before them");
  }
  return terms;
}

/// Says that what `read` refuses is in that field of the report.
template <typename Read>
void read_in(std::string_view field, const Read& read) try {
  read();
} catch (const Problem& problem) {
  Problem located = problem.within("report");
  located.code = code::invalid_field;
  located.field = fmt::format("report.{}", field == "where" ? problem.field : field);
  throw Problem(located);
}

/// So that an index on `@created_at` can serve.
Where created_from(const Where& where, WallTime earliest) try {
  Where narrower = where;
  narrower.add_short_form("@created_at[gte]", format_time(earliest));
  return narrower;
} catch (const Problem&) {
  // It has no room for another condition, or contradicts this one.
  return where;
}

}  // namespace

Report::Report(const ScheduleRule& rule, JsonView own_data) : own_data_(own_data) {
  if (rule.report.value().size() > given_bytes_max)
    throw invalid("report", "must be at most " + format_size(given_bytes_max));
  check_own_data(own_data);
  Fields fields(JsonView::trusted(rule.report.value()), "report");
  aggregate_ = {.group_by = read_terms(fields, "group_by"),
                .sum = read_terms(fields, "sum"),
                .min = read_terms(fields, "min"),
                .max = read_terms(fields, "max"),
                .avg = read_terms(fields, "avg"),
                .skip_invalid = true,
                .zone = rule.zone()};
  query_.collection = fields.required_string("collection");
  const JsonView where = fields.object("where").value_or(JsonView::trusted("{}"));
  fields.refuse_unknown();
  read_in("collection", [&] { check_collection(query_.collection); });
  read_in("where", [&] { query_.where = Where::of_records(where, aggregate_.zone); });
  for (const SortTerm& term : aggregate_.group_by) {
    read_in("group_by", [&] { const Grouping checked(term, aggregate_.zone); });
  }
}

JsonText Report::totals(Queries& queries, std::optional<WallTime> earliest,
                        const std::function<bool(const Record&)>& takes) const {
  RecordQuery query = query_;
  if (earliest) query.where = created_from(query.where, *earliest);
  Aggregate aggregate = aggregate_;
  aggregate.takes = takes;
  JsonText totals = JsonText::trusted(R"({"items":[],"left_out":0})");
  std::optional<std::string> error;
  for (;; aggregate.group_by.clear()) {
    try {
      totals = answer(queries, query, aggregate);
      break;
    } catch (const Problem& problem) {
      if (problem.code.status >= 500) throw;
      if (!error) error = problem.what();
      if (aggregate.group_by.empty()) break;
    }
  }
  if (!error) return totals;
  return JsonWriter().begin_object().members_of(totals.view()).field("error", error).end_object().take_json();
}

JsonText Report::answer(Queries& queries, const RecordQuery& query, const Aggregate& aggregate) const {
  std::int64_t left_out = 0;
  const JsonText items = aggregate_records(queries, query, aggregate, &left_out);
  if (own_data_.text().size() + items.text().size() + frame_bytes > limits::record_bytes_max) {
    throw Problem(code::too_many_groups, "A report's groups must fit into an event, whose data is at most " +
                                             format_size(limits::record_bytes_max));
  }
  return JsonWriter().begin_object().field("items", items).field("left_out", left_out).end_object().take_json();
}

JsonText Report::data(JsonView totals, TimeSpan span) const {
  JsonWriter out;
  out.begin_object().members_of(own_data_).members_of(totals);
  out.field("from", aggregate_.zone.format(span.start)).field("to", aggregate_.zone.format(span.end));
  return out.end_object().take_json();
}

}  // namespace outboxd
