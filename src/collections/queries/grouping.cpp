#include "collections/queries/grouping.hpp"

#include <fmt/core.h>

#include "base/problem.hpp"
#include "base/text.hpp"
#include "json/content.hpp"
#include "model/query/written_time.hpp"

namespace outboxd {
namespace {

constexpr JsonView null = JsonView::trusted("null");

Problem no_unit(const FieldPath& field) {
  return {code::invalid_parameter,
          fmt::format("group_by has {}, but a time is grouped by {}", quote(field.text()), time_unit_names)};
}

std::string name_of_span(WallTime start, TimeUnit unit, const Zone& zone) {
  using std::chrono::days, std::chrono::local_days, std::chrono::year_month_day;
  if (unit == TimeUnit::minute || unit == TimeUnit::hour) return zone.format(start);
  const local_days first = std::chrono::floor<days>(zone.civil(start));
  if (unit == TimeUnit::week) {
    // By ISO 8601, a week belongs to the year of its Thursday.
    const local_days thursday = first + (std::chrono::Thursday - std::chrono::weekday(first));
    const auto year = year_month_day(thursday).year();
    return fmt::format("{:04}-W{:02}", static_cast<int>(year), (thursday - local_days(year / 1 / 1)).count() / 7 + 1);
  }
  const year_month_day date(first);
  std::string name = fmt::format("{:04}", static_cast<int>(date.year()));
  if (unit != TimeUnit::year) name += fmt::format("-{:02}", static_cast<unsigned>(date.month()));
  if (unit == TimeUnit::day) name += fmt::format("-{:02}", static_cast<unsigned>(date.day()));
  return name;
}

}  // namespace

Grouping::Grouping(const SortTerm& term, Zone zone) : term_(term), zone_(std::move(zone)) {
  const std::string_view text = term.field.text();
  const auto colon = text.rfind(':');
  if (colon == std::string_view::npos || colon == 0) return;
  timed_ = FieldPath::in_record(text.substr(0, colon));
  unit_ = time_unit_named(text.substr(colon + 1));
  if (!unit_ && !timed_->is_in_data()) throw no_unit(term.field);
}

std::optional<JsonView> Grouping::place(const RecordView& record, std::string& key) {
  if (unit_) return place_in_calendar(record, key);
  value_ = term_.field.value_in(record, scratch_);
  if (!value_ && timed_) refuse_if_unit_is_misspelled(record);
  if (value_ && is_blank(*value_)) value_.reset();
  std::string part = term_.field.is_id() ? key_of_string(record.id) : key_of(value_.value_or(null));
  key += term_.descending ? reversed(std::move(part)) : std::move(part);
  return std::nullopt;
}

void Grouping::refuse_if_unit_is_misspelled(const RecordView& record) {
  if (WrittenTime::read(timed_->value_in(record, scratch_).value_or(null))) throw no_unit(term_.field);
}

std::optional<JsonView> Grouping::place_in_calendar(const RecordView& record, std::string& key) {
  std::optional<WallTime> time;
  JsonView value = null;
  if (timed_->is_time()) {
    time = timed_->time_in(record);
  } else {
    value = timed_->value_in(record, scratch_).value_or(null);
    if (const auto written = WrittenTime::read(value)) time = written->start_in(zone_);
  }
  has_time_ = time.has_value();
  if (time && !span_.holds(*time)) span_ = zone_.span_around(*time, *unit_);
  std::uint64_t place = time ? static_cast<std::uint64_t>(millis(span_.start)) + (1ULL << 63) : 0;
  if (term_.descending) place = ~place;
  for (int shift = 56; shift >= 0; shift -= 8) key += static_cast<char>(place >> shift);
  return time || is_blank(value) ? std::nullopt : std::optional(value);
}

JsonView Grouping::name() {
  if (!unit_) return value_.value_or(null);
  if (!has_time_) return null;
  scratch_.clear();
  append_json_string(scratch_, name_of_span(span_.start, *unit_, zone_));
  return JsonView::trusted(scratch_);
}

}  // namespace outboxd
