#include "collections/queries/aggregate.hpp"

#include <fmt/core.h>

#include <map>

#include "json/writer.hpp"
#include "model/limits.hpp"
#include "model/query/decimal.hpp"

namespace outboxd {
namespace {

constexpr JsonView null = JsonView::trusted("null");

/// Numbers come before strings, so that one stray text among prices hides none of them. Of equal values the spelling
/// decides, since the order in which records are met must not.
bool beats(JsonView value, JsonView best, int side) {
  if (!value.is(JsonType::number) && !value.is(JsonType::string)) return false;
  if (value.type() != best.type()) return !best.is(JsonType::number);
  const int order = value.is(JsonType::number) ? compare_json_numbers(value.text(), best.text())
                                               : value.string().compare(best.string());
  return order == 0 ? value.text() < best.text() : (order > 0) == (side > 0);
}

class Totals {
 public:
  explicit Totals(const Aggregate& aggregate) : aggregate_(aggregate) {
    if (aggregate.group_by.empty()) group_for({});
  }

  void add(const RecordView& record) {
    std::string key;
    for (const SortTerm& term : aggregate_.group_by) {
      const std::string part = key_of(value_of(term, record));
      key += term.descending ? reversed(part) : part;
    }
    Group& group = group_for(key);
    for (std::size_t at = 0; at < group.values.size(); ++at) {
      const JsonView value = value_of(aggregate_.group_by[at], record);
      if (group.count == 0 || value.text() < group.values[at].text()) keep(group.values[at], value);
    }
    ++group.count;
    for (std::size_t at = 0; at < group.sums.size(); ++at) {
      const JsonView value = value_of(aggregate_.sum[at], record);
      try {
        if (value.is(JsonType::number)) group.sums[at] += Decimal(value);
      } catch (const Problem& problem) {
        throw problem.within(fmt::format("{} of the record {}", aggregate_.sum[at].field.text(), record.id));
      }
    }
    keep_best(group.least, aggregate_.min, record, -1);
    keep_best(group.greatest, aggregate_.max, record, 1);
  }

  JsonText to_json() const {
    JsonWriter out;
    out.begin_array();
    for (const auto& [key, group] : groups_) {
      write_fields(out.begin_object().key("group"), aggregate_.group_by, group.values);
      out.field("count", group.count);
      std::vector<JsonText> sums;
      sums.reserve(group.sums.size());
      for (const Decimal& sum : group.sums) sums.push_back(sum.to_json());
      if (!sums.empty()) write_fields(out.key("sum"), aggregate_.sum, sums);
      if (!group.least.empty()) write_fields(out.key("min"), aggregate_.min, group.least);
      if (!group.greatest.empty()) write_fields(out.key("max"), aggregate_.max, group.greatest);
      out.end_object();
      if (out.size() > 2 * limits::page_bytes_max) throw too_many();
    }
    return out.end_array().take_json();
  }

 private:
  struct Group {
    std::vector<JsonText> values;
    std::vector<Decimal> sums;
    std::vector<JsonText> least;
    std::vector<JsonText> greatest;
    std::int64_t count = 0;
  };

  static Problem too_many() {
    return {code::too_many_groups,
            fmt::format("An aggregate has at most {} groups, and {} of values", limits::groups_max,
                        format_size(limits::page_bytes_max)),
            "Narrow it with where, or group by fields that have fewer values."};
  }

  static void write_fields(JsonWriter& out, const SortTerms& terms, const std::vector<JsonText>& values) {
    out.begin_object();
    for (std::size_t at = 0; at < terms.size(); ++at) out.field(terms[at].field.text(), values[at]);
    out.end_object();
  }

  /// Valid until the next call.
  JsonView value_of(const SortTerm& term, const RecordView& record) {
    return term.field.value_in(record, scratch_).value_or(null);
  }

  Group& group_for(const std::string& key) {
    const auto [found, is_new] = groups_.try_emplace(key);
    if (!is_new) return found->second;
    if (groups_.size() > limits::groups_max) throw too_many();
    found->second.values.resize(aggregate_.group_by.size());
    found->second.sums.resize(aggregate_.sum.size());
    found->second.least.resize(aggregate_.min.size());
    found->second.greatest.resize(aggregate_.max.size());
    return found->second;
  }

  void keep(JsonText& kept, JsonView value) {
    bytes_ += std::ssize(value.text()) - std::ssize(kept.text());
    if (bytes_ > static_cast<std::int64_t>(limits::page_bytes_max)) throw too_many();

    kept = JsonText(value);
  }

  void keep_best(std::vector<JsonText>& best, const SortTerms& terms, const RecordView& record, int side) {
    for (std::size_t at = 0; at < terms.size(); ++at) {
      const JsonView value = value_of(terms[at], record);
      if (beats(value, best[at].view(), side)) keep(best[at], value);
    }
  }

  const Aggregate& aggregate_;
  std::map<std::string, Group> groups_;
  std::int64_t bytes_ = 0;
  std::string scratch_;
};

}  // namespace

JsonText aggregate_records(Queries& queries, const RecordQuery& query, const Aggregate& aggregate) {
  std::vector<Totals> totals;
  const std::size_t ended = queries.run(query, Queries::Purpose::totals, [&](const std::vector<Plan>& plans) {
    totals.clear();
    totals.reserve(plans.size());
    std::vector<Walk::Visit> visits;
    visits.reserve(plans.size());
    while (totals.size() < plans.size()) {
      visits.emplace_back([own = &totals.emplace_back(aggregate)](const Record& record) {
        own->add(RecordView::of(record));
        return true;
      });
    }
    return visits;
  });
  return totals[ended].to_json();
}

}  // namespace outboxd
