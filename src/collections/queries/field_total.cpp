#include "collections/queries/field_total.hpp"

#include <re2/re2.h>
#include "base/problem.hpp"
#include "base/text.hpp"
#include "json/content.hpp"
#include "model/query/written_time.hpp"

namespace outboxd {
namespace {

constexpr std::size_t shown_bytes_max = 60;
constexpr int average_places_more = 12;

bool is_number_as_text(JsonView value) {
  static const RE2 number(R"(-?(0|[1-9]\d*)(\.\d+)?)");
  return RE2::FullMatch(value.string(), number);
}

/// Negative if `value` is the lesser. Empty where they are of two kinds, among times, numbers as text, and the rest.
std::optional<int> compare_strings(JsonView value, JsonView best, const Zone& zone) {
  const auto time = WrittenTime::read(value);
  const auto best_time = WrittenTime::read(best);
  if (time.has_value() != best_time.has_value()) return std::nullopt;
  if (!time) {
    const bool is_number = is_number_as_text(value);
    if (is_number != is_number_as_text(best)) return std::nullopt;
    return is_number ? compare_json_numbers(value.string(), best.string()) : value.string().compare(best.string());
  }
  const ExactTime start{time->start_in(zone), time->moment.finer};
  const ExactTime best_start{best_time->start_in(zone), best_time->moment.finer};
  return static_cast<int>(best_start < start) - static_cast<int>(start < best_start);
}

/// Numbers come before times, those before numbers as text, and those before other strings, so that one stray word
/// hides none of them. Of equal values the spelling decides, since the order in which records are met must not.
bool beats(const Measure& measure, const Zone& zone, JsonView value, JsonView best, int side) {
  if (!value.is(JsonType::number) && !value.is(JsonType::string)) return false;
  if (value.type() != best.type()) return !best.is(JsonType::number);
  std::optional<int> order;
  if (value.is(JsonType::number)) {
    order = compare_json_numbers(value.text(), best.text());
  } else {
    order = measure.field.is_in_data() ? compare_strings(value, best, zone) : value.string().compare(best.string());
  }
  if (!order) return WrittenTime::read(value) || (!WrittenTime::read(best) && is_number_as_text(value));
  return *order == 0 ? value.text() < best.text() : (*order > 0) == (side > 0);
}

bool looks_like_a_number(JsonView value) {
  if (!value.is(JsonType::string)) return false;
  std::string scratch;
  std::string_view text = trim(content_of(value, scratch));
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  return text.find_first_not_of("0123456789.,") == std::string_view::npos &&
         text.find_first_not_of(".,") != std::string_view::npos;
}

bool try_to_add(Decimal& sum, JsonView number) try {
  sum.add(number);
  return true;
} catch (const Problem&) {
  return false;
}

}  // namespace

void InvalidValues::add(std::string_view record, JsonView invalid) {
  if (count++ > 0 && record >= id) return;
  id = record;
  value = clip(invalid.text(), shown_bytes_max);
  if (value.size() < invalid.text().size()) value += "…";
}

std::int64_t FieldTotal::add(const Measure& measure, const Zone& zone, std::string_view id, JsonView value) {
  if (measure.adds && !sum_) sum_.emplace();
  if (value.is(JsonType::number) && (!measure.adds || try_to_add(*sum_, value))) {
    ++numbers_;
  } else if (measure.adds || looks_like_a_number(value)) {
    invalid_.add(id, value);
  }
  std::int64_t grown = 0;
  const auto offer = [&](JsonText& best, int side) {
    if (!beats(measure, zone, value, best.view(), side)) return;
    grown += std::ssize(value.text()) - std::ssize(best.text());
    best = JsonText(value);
  };
  if (measure.takes_min) offer(min_, -1);
  if (measure.takes_max) offer(max_, 1);
  return grown;
}

JsonText FieldTotal::sum() const { return sum_ && numbers_ > 0 ? sum_->to_json() : JsonText(); }

JsonText FieldTotal::average() const {
  return sum_ && numbers_ > 0 ? sum_->divided_by(numbers_, average_places_more).to_json() : JsonText();
}

const InvalidValues* FieldTotal::invalid(const Measure& measure) const {
  return invalid_.count > 0 && (measure.adds || numbers_ > 0) ? &invalid_ : nullptr;
}

}  // namespace outboxd
