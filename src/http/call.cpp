#include "http/call.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "base/crypto.hpp"
#include "base/text.hpp"
#include "model/limits.hpp"

namespace outboxd {
namespace param {

const IntegerParameter limit({.name = "limit",
                              .fallback = std::to_string(limits::page_items_default),
                              .least = 1,
                              .most = limits::page_items_max});
const TextParameter cursor({.name = "cursor", .help = "The `next_cursor` of the page before"});

}  // namespace param

namespace {

constexpr std::string_view foreign_cursor = "is not one that this list gave";

}  // namespace

Problem invalid_parameter(std::string_view name, std::string_view complaint) {
  return {code::invalid_parameter, fmt::format("The parameter {} {}", name, complaint)};
}

Problem invalid_parameter(const Parameter& parameter, std::string_view complaint) {
  return invalid_parameter(parameter.name, complaint);
}

bool Call::takes(const Parameter& parameter) const {
  return std::ranges::any_of(taken_, [&](const Parameter& each) { return &each == &parameter; });
}

void Call::demand_taken(const Parameter& parameter) const {
  if (!takes(parameter)) throw std::logic_error("the route does not list the parameter " + parameter.name);
}

const std::string* Call::given(const Parameter& parameter) const {
  demand_taken(parameter);
  const auto found = query_.find(parameter.name);
  return found == query_.end() ? nullptr : &found->second;
}

std::optional<std::string_view> Call::given_or_default(const Parameter& parameter) const {
  if (const std::string* value = given(parameter)) return *value;
  if (parameter.fallback.empty()) return std::nullopt;
  return parameter.fallback;
}

const std::string& Call::get(const SegmentParameter& parameter) const {
  demand_taken(parameter);
  // A route's segments lead its list.
  const auto found = std::ranges::find_if(taken_, [&](const Parameter& each) { return &each == &parameter; });
  return segment(static_cast<std::size_t>(found - taken_.begin()));
}

std::optional<std::string> Call::get(const HeaderParameter& parameter) const {
  demand_taken(parameter);
  return request.header(parameter.name.c_str());
}

std::optional<std::string> Call::get(const TextParameter& parameter) const {
  return std::optional<std::string>(given_or_default(parameter));
}

std::vector<std::string> Call::get(const TextsParameter& parameter) const {
  if (!has(parameter) && !parameter.fallback.empty()) return {parameter.fallback};
  std::vector<std::string> values;
  for (auto [each, end] = query_.equal_range(parameter.name); each != end; ++each) values.push_back(each->second);
  return values;
}

Call::Query Call::get(const FamilyParameter& parameter) const {
  demand_taken(parameter);
  Query values;
  for (const auto& [name, value] : query_) {
    if (matches_pattern(parameter.name, name)) values.emplace(name.substr(parameter.name.size() - 1), value);
  }
  return values;
}

bool Call::get(const FlagParameter& parameter) const {
  const std::string_view value = given_or_default(parameter).value_or("false");
  if (value != "true" && value != "false") throw invalid_parameter(parameter, "must be one of: true, false");
  return value == "true";
}

std::optional<std::string_view> Call::get(const ChoiceParameter& parameter) const {
  const auto value = given_or_default(parameter);
  if (!value) return std::nullopt;
  for (std::size_t index = 0; index < parameter.choices.size(); ++index) {
    const std::string_view choice = parameter.choices[index];
    if (*value == choice || (index < parameter.aliases.size() && *value == parameter.aliases[index])) return choice;
  }
  throw invalid_parameter(parameter, "must be one of: " + join(parameter.choices, ", "));
}

std::optional<std::int64_t> Call::get(const IntegerParameter& parameter) const {
  const auto value = given_or_default(parameter);
  if (!value) return std::nullopt;
  const auto number = parse_integer(*value);
  if (number && *number >= parameter.least && *number <= parameter.most) return number;
  throw invalid_parameter(parameter,
                          fmt::format("must be a whole number from {} to {}", parameter.least, parameter.most));
}

std::optional<Duration> Call::get(const DurationParameter& parameter) const {
  const auto value = given_or_default(parameter);
  if (!value) return std::nullopt;
  const Duration most(parameter.most);
  const auto duration = parse_duration(*value);
  if (duration && *duration <= most) return duration;
  throw invalid_parameter(parameter, "must be a duration such as 2s, of at most " + format_duration(most));
}

std::size_t Call::limit() const { return static_cast<std::size_t>(get(param::limit).value()); }

std::optional<std::string> Call::cursor() const {
  const auto text = get(param::cursor);
  if (!text || text->empty()) return std::nullopt;
  auto position = base64url_decode(*text);
  if (!position || !is_utf8(*position)) throw invalid_parameter(param::cursor, foreign_cursor);
  return position;
}

std::optional<std::int64_t> Call::numeric_cursor() const {
  const auto position = cursor();
  if (!position) return std::nullopt;
  const auto value = parse_integer(*position);
  if (!value || *value < 0 || *value > number(seq_max)) throw invalid_parameter(param::cursor, foreign_cursor);
  return value;
}

JsonView Call::body() {
  if (!body_) {
    const std::string text = request.read_body(limits::action_bytes_max, code::body_too_large, "This request's body");
    body_ = JsonText::parse(trim(text).empty() ? "{}" : text);
  }
  return body_->view();
}

Fields& Call::fields() { return fields_ ? *fields_ : fields_.emplace(body()); }

std::optional<std::vector<std::string>> read_ids(Fields& fields, std::string_view name) {
  auto ids = fields.strings(name);
  if (ids && std::ssize(*ids) > limits::page_items_max) {
    throw fields.invalid(name, fmt::format("may hold at most {} ids", limits::page_items_max));
  }
  return ids;
}

Page::Page(std::size_t limit) : room_(limit) { out_.begin_object().key("items").begin_array(); }

Page::Page(const Call& call) : Page(call.limit()) { request_ = &call.request; }

/// In two steps, since each that finds no room starts the page afresh.
void Page::make_room(std::size_t item_bytes) {
  constexpr std::size_t modest_bytes = 256 * kib;
  constexpr std::size_t full_bytes = limits::page_bytes_max + limits::record_bytes_max + 16 * kib;
  if (request_ == nullptr || item_bytes <= Request::unbudgeted_bytes) return;
  const std::size_t bytes = item_bytes <= modest_bytes ? modest_bytes : full_bytes;
  request_->make_room_for_reply(bytes);
  out_.reserve(bytes);
}

JsonWriter* Page::add(std::string position) {
  has_next_ = room_ == 0 || out_.size() >= limits::page_bytes_max;
  if (has_next_) return nullptr;
  make_room(out_.size());
  --room_;
  position_ = std::move(position);
  return &out_;
}

Reply Page::reply() {
  out_.end_array().field("next_cursor", has_next_ ? std::optional(base64url_encode(position_)) : std::nullopt);
  return {.body = out_.end_object().take()};
}

}  // namespace outboxd
