#include "collections/queries/plan.hpp"

#include <algorithm>
#include <tuple>

#include "model/limits.hpp"

namespace outboxd {
namespace {

constexpr std::size_t spans_max = 2000;
constexpr std::size_t rivals_max = 3;

using Keys = std::vector<std::string>;

const FieldCondition* condition_on(const Where& where, const FieldPath& field) {
  const auto found = std::ranges::find(where.conditions(), field, &FieldCondition::path);
  return found == where.conditions().end() ? nullptr : &*found;
}

std::string turned(std::string key, bool descending) { return descending ? reversed(std::move(key)) : key; }

/// How one index can serve a query. Its leading columns may be *pinned* to a few values, and the next one bounded.
class Fit {
 public:
  Fit(const RecordQuery& query, const RecordIndex& index) : query_(&query), index_(&index), order_(query.order()) {
    pin_columns();
    follow_order();
  }

  bool narrows() const { return pinned_ > 0 || bounds_; }
  bool orders() const { return !sources_.empty() && *std::ranges::max_element(sources_) >= pinned_; }
  bool orders_wholly() const { return sources_.size() == order_.size(); }
  auto rank() const { return std::tuple(pinned_, orders_wholly(), bounds_.has_value(), orders()); }

  Plan plan() const {
    Plan plan{index_, {}, backward_, sources_.size()};
    for (const Keys& pins : pins_) {
      std::string prefix;
      for (const std::string& key : pins) prefix += key;
      for (const KeySpan& bounds : bounds_.value_or(std::vector<KeySpan>(1))) {
        KeySpan span{prefix + bounds.from, bounds_ ? prefix + bounds.below : past_prefix(prefix)};
        if (!query_->after_keys.empty()) start_at_cursor(span, pins, prefix);
        if (span.from < span.below) plan.spans.push_back(std::move(span));
      }
    }
    return plan;
  }

 private:
  void pin_columns() {
    for (const SortTerm& column : index_->terms()) {
      const FieldCondition* condition = condition_on(query_->where, column.field);
      if (condition == nullptr) return;
      const auto keys = condition->allowed_keys();
      if (!keys || keys->size() * pins_.size() > spans_max) {
        bounds_ = condition->allowed_spans(column.descending);
        if (bounds_ && bounds_->size() * pins_.size() > spans_max) {
          bounds_ = std::vector{KeySpan{bounds_->front().from, bounds_->back().below}};
        }
        return;
      }
      std::vector<Keys> longer;
      for (const Keys& pins : pins_) {
        for (const std::string& key : *keys) longer.emplace_back(pins).push_back(turned(key, column.descending));
      }
      pins_ = std::move(longer);
      ++pinned_;
    }
  }

  void follow_order() {
    const SortTerms& columns = index_->columns;
    std::size_t next = pinned_;
    for (const SortTerm& term : order_) {
      const auto at =
          static_cast<std::size_t>(std::ranges::find(columns, term.field, &SortTerm::field) - columns.begin());
      if (at >= pinned_) {
        if (at != next || at == columns.size()) return;
        const bool backward = columns[at].descending != term.descending;
        if (next++ > pinned_ && backward != backward_) return;
        backward_ = backward;
      }
      sources_.push_back(at);
    }
  }

  /// Leaves out entries that are sure to lie before the cursor.
  void start_at_cursor(KeySpan& span, const Keys& pins, std::string start) const {
    bool is_passed = false;
    for (std::size_t term = 0; term < sources_.size(); ++term) {
      const std::size_t column = sources_[term];
      const bool differs = index_->columns[column].descending != order_[term].descending;
      const std::string& reached = query_->after_keys[term];
      if (column >= pinned_) {
        start += turned(reached, differs);
      } else if (const std::string pinned = turned(pins[column], differs); pinned != reached) {
        is_passed = pinned < reached;
        break;
      }
    }
    if (backward_) {
      span.below = std::min(span.below, is_passed ? start : past_prefix(start));
    } else {
      span.from = std::max(span.from, is_passed ? past_prefix(start) : start);
    }
  }

  const RecordQuery* query_;
  const RecordIndex* index_;
  SortTerms order_;
  std::size_t pinned_ = 0;
  /// Each combination of the pinned columns' keys.
  std::vector<Keys> pins_{Keys()};
  std::optional<std::vector<KeySpan>> bounds_;
  /// For each leading term of the order that the index keeps, its column.
  std::vector<std::size_t> sources_;
  bool backward_ = false;
};

std::optional<std::vector<KeySpan>> allowed_ids(const RecordQuery& query) {
  const FieldCondition* condition = condition_on(query.where, FieldPath::id());
  auto spans = condition != nullptr ? condition->allowed_spans(false) : std::nullopt;
  if (!spans) return spans;
  for (KeySpan& span : *spans) span = {id_at(span.from), id_at(span.below)};
  return joined(std::move(*spans));
}

}  // namespace

Plan plan_by_id(const RecordQuery& query) {
  return {.spans = allowed_ids(query).value_or(std::vector<KeySpan>(1)),
          .backward = query.descending,
          .ordered_terms = query.sort.empty() ? 1U : 0U};
}

std::vector<Plan> plans_for(const RecordQuery& query, const CollectionRules& rules, bool needs_order) {
  std::vector<Fit> fits;
  for (const RecordIndex& index : rules.indexes) {
    if (index.state != IndexState::ready) continue;
    Fit fit(query, index);
    if (fit.narrows() || (needs_order && fit.orders())) fits.push_back(std::move(fit));
  }
  std::ranges::stable_sort(fits, std::greater(), &Fit::rank);

  std::vector<Plan> plans;
  bool has_ordered = !needs_order;
  for (const Fit& fit : fits) {
    if (plans.size() >= rivals_max && (has_ordered || !fit.orders_wholly())) continue;
    plans.push_back(fit.plan());
    has_ordered = has_ordered || fit.orders_wholly();
  }
  const bool is_by_id = query.sort.empty();
  const bool narrows_ids = !query.id_prefix.empty() || allowed_ids(query);
  if (plans.empty() || (is_by_id && !has_ordered) || narrows_ids) {
    Plan& plan = plans.emplace_back(plan_by_id(query));
    plan.takes_any_order = !narrows_ids && !query.after_id && !(is_by_id && needs_order);
    if (plan.takes_any_order) plan.ordered_terms = 0;
  }
  return plans;
}

SortTerms best_index_for(const RecordQuery& query) {
  SortTerms terms;
  const auto add = [&](const SortTerm& term) {
    if (terms.size() == limits::query_fields_max || term.field.flaw_as_single()) return;
    if (std::ranges::count(terms, term.field, &SortTerm::field) == 0) terms.push_back(term);
  };
  for (const FieldCondition& condition : query.where.conditions()) {
    if (condition.allowed_keys()) add({condition.path()});
  }
  // An index is read either way, so only a change of direction has to be declared.
  for (const SortTerm& term : query.sort) add({term.field, term.descending != query.sort.front().descending});
  for (const FieldCondition& condition : query.where.conditions()) {
    if (query.sort.empty() && condition.allowed_spans(false)) add({condition.path()});
  }
  return terms;
}

}  // namespace outboxd
