#include "collections/queries/aggregate.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "base/text.hpp"
#include "collections/queries/field_total.hpp"
#include "collections/queries/grouping.hpp"
#include "json/content.hpp"
#include "json/writer.hpp"
#include "model/limits.hpp"

namespace outboxd {
namespace {

Problem too_many() {
  return {code::too_many_groups,
          fmt::format("An aggregate has at most {} groups, and {} of values", limits::groups_max,
                      format_size(limits::page_bytes_max)),
          "Narrow it with where, or group by fields that have fewer values."};
}

/// The values of one field that one group could not take.
struct Skipped {
  const FieldPath* field;
  const InvalidValues* values;
  bool needs_time;
};

/// `first` is among `count` such values.
Problem refusal_of(const Skipped& first, std::int64_t count) {
  const std::string& value = first.values->value;
  const bool is_too_fine = !first.needs_time && JsonView::trusted(value).is(JsonType::number);
  std::string detail = fmt::format("{} of the record {} is {}, which ", first.field->text(), first.values->id, value);
  detail += is_too_fine        ? fmt::format("has more than {} decimal places", limits::decimal_places_max)
            : first.needs_time ? "is not a date or an RFC 3339 time"
                               : "is not a number";
  if (count > 1) detail += fmt::format(". In all, {} values cannot be totalled", count);
  Problem problem(is_too_fine ? code::number_out_of_range : code::invalid_value, printable(detail),
                  fmt::format("Store it as a {0}, as an import does with types=FIELD:{0}. Or leave such values out "
                              "with skip_invalid=true.",
                              first.needs_time ? "date" : "number"));
  problem.field = first.field->text();
  return problem;
}

class Totals {
 public:
  explicit Totals(const Aggregate& aggregate) : aggregate_(aggregate), misplaced_(aggregate.group_by.size()) {
    for (const SortTerm& term : aggregate.group_by) groupings_.emplace_back(term, aggregate.zone);
    ask(aggregate.sum, &Measure::adds);
    ask(aggregate.avg, &Measure::adds);
    ask(aggregate.min, &Measure::takes_min);
    ask(aggregate.max, &Measure::takes_max);
    if (groupings_.empty()) group_at_key();
  }

  void add(const RecordView& record) {
    key_.clear();
    for (std::size_t at = 0; at < groupings_.size(); ++at) misplaced_[at] = groupings_[at].place(record, key_);
    Group& group = group_at_key();
    for (std::size_t at = 0; at < groupings_.size(); ++at) {
      if (misplaced_[at]) group.misplaced[at].add(record.id, *misplaced_[at]);
      if (group.count > 0 && !groupings_[at].has_spellings()) continue;
      const JsonView name = groupings_[at].name();
      if (group.count > 0 && name.text() >= group.names[at].text()) continue;
      grow(std::ssize(name.text()) - std::ssize(group.names[at].text()));
      group.names[at] = JsonText(name);
    }
    ++group.count;
    for (std::size_t at = 0; at < measures_.size(); ++at) {
      const auto value = measures_[at].field.value_in(record, scratch_);
      if (value && !is_blank(*value)) grow(group.totals[at].add(measures_[at], aggregate_.zone, record.id, *value));
    }
  }

  /// Returns how many values were left out. Throws if there are any, and none may be.
  std::int64_t judge() const {
    std::int64_t count = 0;
    std::optional<Skipped> first;
    for (const auto& [key, group] : groups_) {
      for (const Skipped& skipped : skipped_in(group)) {
        count += skipped.values->count;
        if (!first || skipped.values->id < first->values->id) first = skipped;
      }
    }
    if (first && !aggregate_.skip_invalid) throw refusal_of(*first, count);
    return count;
  }

  JsonText to_json() const {
    std::vector<std::pair<std::string_view, const Group*>> sorted;
    sorted.reserve(groups_.size());
    for (const auto& [key, group] : groups_) sorted.emplace_back(key, &group);
    std::ranges::sort(sorted);
    JsonWriter out;
    out.begin_array();
    for (const auto& [key, group] : sorted) {
      write_group(out, *group);
      if (out.size() > 2 * limits::page_bytes_max) throw too_many();
    }
    return out.end_array().take_json();
  }

 private:
  struct Group {
    // One for each grouping.
    std::vector<JsonText> names;
    std::vector<InvalidValues> misplaced;
    /// One for each measure.
    std::vector<FieldTotal> totals;
    std::int64_t count = 0;
  };

  std::size_t place_of(const FieldPath& field) const {
    return static_cast<std::size_t>(std::ranges::find(measures_, field, &Measure::field) - measures_.begin());
  }

  void ask(const SortTerms& terms, bool Measure::*wish) {
    for (const SortTerm& term : terms) {
      if (place_of(term.field) == measures_.size()) measures_.push_back({term.field});
      measures_[place_of(term.field)].*wish = true;
    }
  }

  Group& group_at_key() {
    const auto [found, is_new] = groups_.try_emplace(key_);
    if (!is_new) return found->second;
    if (groups_.size() > limits::groups_max) throw too_many();
    found->second.names.resize(groupings_.size());
    found->second.misplaced.resize(groupings_.size());
    found->second.totals.resize(measures_.size());
    return found->second;
  }

  void grow(std::int64_t bytes) {
    bytes_ += bytes;
    if (bytes_ > static_cast<std::int64_t>(limits::page_bytes_max)) throw too_many();
  }

  std::vector<Skipped> skipped_in(const Group& group) const {
    std::vector<Skipped> skipped;
    for (std::size_t at = 0; at < groupings_.size(); ++at) {
      if (group.misplaced[at].count > 0)
        skipped.push_back({&aggregate_.group_by[at].field, &group.misplaced[at], true});
    }
    for (std::size_t at = 0; at < measures_.size(); ++at) {
      const InvalidValues* values = group.totals[at].invalid(measures_[at]);
      if (values != nullptr) skipped.push_back({&measures_[at].field, values, false});
    }
    return skipped;
  }

  void write_group(JsonWriter& out, const Group& group) const {
    out.begin_object().key("group").begin_object();
    for (std::size_t at = 0; at < groupings_.size(); ++at)
      out.field(aggregate_.group_by[at].field.text(), group.names[at]);
    out.end_object().field("count", group.count);
    const auto write = [&](std::string_view name, const SortTerms& terms, const auto& total_of) {
      if (terms.empty()) return;
      out.key(name).begin_object();
      for (const SortTerm& term : terms) {
        out.field(term.field.text(), std::invoke(total_of, group.totals[place_of(term.field)]));
      }
      out.end_object();
    };
    write("sum", aggregate_.sum,
          [&](const FieldTotal& total) { return group.count == 0 ? JsonText::trusted("0") : total.sum(); });
    write("avg", aggregate_.avg, &FieldTotal::average);
    write("min", aggregate_.min, &FieldTotal::min);
    write("max", aggregate_.max, &FieldTotal::max);
    if (const auto skipped = skipped_in(group); !skipped.empty()) {
      out.key("left_out").begin_object();
      for (const Skipped& each : skipped) out.field(each.field->text(), each.values->count);
      out.end_object();
    }
    out.end_object();
  }

  const Aggregate& aggregate_;
  std::vector<Grouping> groupings_;
  std::vector<Measure> measures_;
  std::unordered_map<std::string, Group> groups_;
  std::int64_t bytes_ = 0;

  // Of the record in hand.
  std::string key_;
  std::vector<std::optional<JsonView>> misplaced_;
  std::string scratch_;
};

}  // namespace

JsonText aggregate_records(Queries& queries, const RecordQuery& query, const Aggregate& aggregate,
                           std::int64_t* left_out) {
  std::vector<Totals> totals;
  const std::size_t ended = queries.run(query, Queries::Purpose::totals, [&](const std::vector<Plan>& plans) {
    totals.clear();
    totals.reserve(plans.size());
    std::vector<Walk::Visit> visits;
    visits.reserve(plans.size());
    while (totals.size() < plans.size()) {
      visits.emplace_back([&aggregate, own = &totals.emplace_back(aggregate)](const Record& record) {
        if (!aggregate.takes || aggregate.takes(record)) own->add(RecordView::of(record));
        return true;
      });
    }
    return visits;
  });
  const std::int64_t skipped = totals[ended].judge();
  if (left_out != nullptr) *left_out = skipped;
  return totals[ended].to_json();
}

}  // namespace outboxd
