#include "model/filter.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "json/difference.hpp"
#include "model/limits.hpp"
#include "model/query/where.hpp"

namespace outboxd {
namespace {

constexpr std::string_view not_for_mirror = "is not for a mirror, which keeps each record's latest version";

/// The write that an event tells of. A creation changes every value that it gives, and a deletion changes none.
class Write {
 public:
  explicit Write(const Event& event) : after_(event.data()) {
    if (!event.change.empty()) {
      before_ = undo_change(after_, JsonView::trusted(event.change));
    } else if (event.is_record("deleted")) {
      before_ = JsonText(after_);
    }
    // An update whose old values are not known passes for a creation.
    if (event.is_record("created") || event.is_record("updated")) {
      transition_ = {before_ ? before_->view() : JsonView::trusted("{}"), after_};
    }
  }
  Write(const Write&) = delete;

  bool matched_before(const Where* where) const { return before_ && matches(where, before_->view()); }
  bool matches(const Where* where, JsonView data) const {
    return where == nullptr || where->holds({data}, transition_ ? &*transition_ : nullptr);
  }

 private:
  JsonView after_;
  std::optional<JsonText> before_;
  std::optional<Transition> transition_;
};

bool is_collection_pattern(std::string pattern) {
  std::ranges::replace(pattern, '*', 'x');
  return is_name(pattern);
}

}  // namespace

bool is_type_pattern(std::string pattern) {
  std::ranges::replace(pattern, '*', 'x');
  return pattern.size() <= limits::type_bytes_max && std::ranges::all_of(split(pattern, '.'), is_name);
}

Filter Filter::read(Fields& fields, bool for_mirror) {
  Filter filter;
  filter.for_mirror_ = for_mirror;
  const char* list = for_mirror ? "collections" : "events";
  filter.patterns_ = fields.strings(list).value_or(std::vector<std::string>{"*"});
  if (filter.patterns_.empty()) throw fields.invalid(list, R"(must not be empty; ["*"] takes everything)");
  for (const std::string& pattern : filter.patterns_) {
    if (for_mirror ? !is_collection_pattern(pattern) : !is_type_pattern(pattern)) {
      throw fields.invalid(list, fmt::format("holds {}, which is not a name or a pattern with *", quote(pattern)));
    }
  }
  if (const auto where = fields.object("where")) {
    filter.where_json_ = JsonText(*where);
    filter.where_ = std::make_shared<Where>(Where::of_events(*where));
    filter.asks_changed_ = filter.where_->asks_changed();
    if (for_mirror && filter.asks_changed_) {
      throw fields.invalid("where", fmt::format(R"(has "changed", which {})", not_for_mirror));
    }
  }
  filter.read_timing(fields);
  return filter;
}

void Filter::read_timing(Fields& fields) {
  const auto when = fields.choice("when", {"matches", "starts_matching", "stops_matching"});
  if (when == "starts_matching") when_ = When::starts_matching;
  if (when == "stops_matching") when_ = When::stops_matching;
  delay_ = fields.duration("delay", 0s, limits::delay_max).value_or(0s);
  if (for_mirror_ && when_ != When::matches) throw fields.invalid("when", not_for_mirror);
  if (for_mirror_ && delay_ > 0s) throw fields.invalid("delay", not_for_mirror);
}

Filter Filter::from_json(JsonView json) {
  Fields fields(json);
  return read(fields, json.find("collections").has_value());
}

JsonText Filter::to_json() const {
  JsonWriter out;
  out.begin_object().field(for_mirror_ ? "collections" : "events", patterns_).field("where", where_json_);
  constexpr std::array when_names{"matches", "starts_matching", "stops_matching"};
  if (!for_mirror_)
    out.field("when", when_names.at(static_cast<std::size_t>(when_))).field("delay", format_duration(delay_));
  return out.end_object().take_json();
}

bool Filter::takes(const Event& event) const {
  if (for_mirror_)
    return event.about_record && takes_name(std::string_view(event.type).substr(0, event.type.find('.')));
  return takes_name(event.type) && (event.is_erasure() || takes_data_of(event));
}

bool Filter::names_outright(std::string_view deletion_type) const {
  return std::ranges::any_of(patterns_, [&](const std::string& pattern) {
    return pattern.ends_with("deleted") && matches_pattern(pattern, deletion_type);
  });
}

bool Filter::takes_data_of(const Event& event) const {
  // A delay with a `where` waits for a record that stays as it is, and one that is deleted has not.
  if (delay_ > 0s && where_ && when_ == When::matches && event.is_record("deleted") && !names_outright(event.type))
    return false;
  if (when_ == When::matches && !asks_changed_) return !where_ || where_->holds({event.data()});
  const Write write(event);
  const bool holds = write.matches(where_.get(), event.data());
  if (when_ == When::matches) return holds;
  const bool matches_now = holds && !event.is_record("deleted");
  return matches_now == (when_ == When::starts_matching) && matches_now != write.matched_before(where_.get());
}

bool Filter::needs_recheck(const Event& event) const {
  return delay_ > 0s && event.about_record && !event.is_record("deleted");
}

Drop Filter::recheck(const Event& event, std::optional<JsonView> data) const {
  const bool matches = data && Write(event).matches(where_.get(), *data);
  if (when_ == When::stops_matching) return matches ? Drop::matches_again : Drop::none;
  if (!data) return Drop::record_gone;
  return matches ? Drop::none : Drop::no_longer_matches;
}

bool Filter::takes_record(std::string_view collection, JsonView data) const {
  return when_ != When::stops_matching && takes_collection(collection) && (!where_ || where_->holds({data}));
}

bool Filter::takes_collection(std::string_view collection) const {
  if (for_mirror_) return takes_name(collection);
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
