#include "domain/filter.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "domain/limits.hpp"
#include "domain/query/where.hpp"

namespace outboxd {
namespace {

bool is_collection_pattern(std::string pattern) {
  std::ranges::replace(pattern, '*', 'x');
  return is_name(pattern);
}

}  // namespace

bool is_type_pattern(std::string pattern) {
  std::ranges::replace(pattern, '*', 'x');
  return pattern.size() <= limits::type_bytes_max && std::ranges::all_of(split(pattern, '.'), is_name);
}

Filter Filter::read(Fields& fields, bool for_index) {
  Filter filter;
  filter.for_index_ = for_index;
  const char* list = for_index ? "collections" : "events";
  filter.patterns_ = fields.strings(list).value_or(std::vector<std::string>{"*"});
  if (filter.patterns_.empty()) throw fields.invalid(list, R"(must not be empty; ["*"] takes everything)");
  for (const std::string& pattern : filter.patterns_) {
    if (for_index ? !is_collection_pattern(pattern) : !is_type_pattern(pattern)) {
      throw fields.invalid(list, fmt::format("holds {}, which is not a name or a pattern with *", quote(pattern)));
    }
  }
  if (const auto where = fields.object("where")) {
    filter.where_json_ = JsonText(*where);
    filter.where_ = std::make_shared<Where>(Where::of_events(*where));
  }
  return filter;
}

Filter Filter::from_json(JsonView json) {
  Fields fields(json);
  return read(fields, json.find("collections").has_value());
}

JsonText Filter::to_json() const {
  JsonWriter out;
  out.begin_object().field(for_index_ ? "collections" : "events", patterns_).field("where", where_json_).end_object();
  return out.take_json();
}

void Filter::refuse_new_flaw(const Filter* in_use) const {
  if (!where_ || (in_use != nullptr && in_use->where_json_ == where_json_)) return;
  if (const auto& flaw = where_->flaw()) throw Problem(*flaw);
}

bool Filter::takes(const Event& event) const {
  if (for_index_) return event.about_record && takes_name(std::string_view(event.type).substr(0, event.type.find('.')));
  return takes_name(event.type) && (!where_ || where_->holds({event.data()}));
}

bool Filter::takes_record(std::string_view collection, JsonView data) const {
  return takes_collection(collection) && (!where_ || where_->holds({data}));
}

bool Filter::takes_collection(std::string_view collection) const {
  if (for_index_) return takes_name(collection);
  return std::ranges::any_of(std::array{"snapshot", "created", "updated"},
                             [&](const char* verb) { return takes_name(fmt::format("{}.{}", collection, verb)); });
}

bool Filter::takes_name(std::string_view type_or_collection) const {
  const bool own = is_own_type(type_or_collection);
  return std::ranges::any_of(patterns_, [&](const std::string& pattern) {
    return (!own || is_own_type(pattern)) && matches_pattern(pattern, type_or_collection);
  });
}

}  // namespace outboxd
