#include "model/query/field_path.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "base/text.hpp"

namespace outboxd {
namespace {

constexpr std::string_view wildcard = "*";

bool any_below(JsonView value, std::span<const std::string> steps, const std::function<bool(JsonView)>& passes) {
  if (steps.empty()) return passes(value);
  const auto below = [&](JsonView child) { return any_below(child, steps.subspan(1), passes); };
  if (const auto child = step_into(value, steps.front())) return below(*child);
  return steps.front() == wildcard && (std::ranges::any_of(value.elements(), below) ||
                                       std::ranges::any_of(value.members(), below, &JsonMember::value));
}

}  // namespace

std::optional<JsonView> step_into(JsonView parent, std::string_view step) {
  if (!parent.is(JsonType::array)) return parent.find(step);
  const auto index = parse_integer(step).value_or(-1);
  if (index < 0) return std::nullopt;
  const auto elements = parent.elements();
  return index < std::ssize(elements) ? std::optional(elements[static_cast<std::size_t>(index)]) : std::nullopt;
}

FieldPath FieldPath::in_data(std::string_view text) {
  FieldPath path;
  path.text_ = text;
  for (const std::string_view step : split(text, '.')) path.steps_.emplace_back(step);
  return path;
}

FieldPath FieldPath::in_record(std::string_view text) {
  FieldPath path = in_data(text);
  if (text == "@created_at") path.source_ = Source::created_at;
  if (text == "@updated_at") path.source_ = Source::updated_at;
  return path;
}

FieldPath FieldPath::id() {
  FieldPath path;
  path.source_ = Source::id;
  return path;
}

bool FieldPath::has_wildcard() const { return std::ranges::count(steps_, wildcard) > 0; }
bool FieldPath::has_empty_step() const { return std::ranges::any_of(steps_, &std::string::empty); }

std::optional<std::string> FieldPath::flaw_as_single() const {
  if (text_.empty() || has_empty_step()) return fmt::format("has an empty name in {}", quote(text_));
  if (has_wildcard()) return fmt::format("needs one value for each record, so {} cannot have a *", quote(text_));
  if (std::ssize(steps_) > JsonText::depth_max) return fmt::format("goes deeper than a record can in {}", quote(text_));
  return std::nullopt;
}

std::optional<JsonView> FieldPath::value_in(const RecordView& record, std::string& scratch) const {
  if (source_ != Source::data) {
    scratch.clear();
    const WallTime time = source_ == Source::created_at ? record.created_at : record.updated_at;
    append_json_string(scratch, is_time() ? format_time(time) : record.id);
    return JsonView::trusted(scratch);
  }
  std::optional<JsonView> value = record.data;
  for (auto step = steps_.begin(); value && step != steps_.end(); ++step) value = step_into(*value, *step);
  return value;
}

bool FieldPath::any_in(const RecordView& record, const std::function<bool(JsonView)>& passes) const {
  if (source_ == Source::data) return any_below(record.data, steps_, passes);
  std::string scratch;
  return passes(value_in(record, scratch).value());
}

}  // namespace outboxd
