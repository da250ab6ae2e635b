#include "http/call.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/crypto.hpp"
#include "base/text.hpp"
#include "model/limits.hpp"

namespace outboxd {
namespace {

constexpr std::string_view foreign_cursor = "is not one that this list gave";

}  // namespace

Problem invalid_parameter(std::string_view name, std::string_view complaint) {
  return {code::invalid_parameter, fmt::format("The parameter {} {}", name, complaint)};
}

std::optional<std::string> Call::text(std::string_view name) const {
  const auto found = query_.find(name);
  return found == query_.end() ? std::nullopt : std::optional(found->second);
}

std::vector<std::string> Call::texts(std::string_view name) const {
  std::vector<std::string> values;
  for (auto [each, end] = query_.equal_range(name); each != end; ++each) values.push_back(each->second);
  return values;
}

std::optional<std::string> Call::choice(std::string_view name, std::initializer_list<std::string_view> choices) const {
  auto value = text(name);
  if (!value || std::ranges::count(choices, *value) > 0) return value;
  throw invalid_parameter(name, "must be one of: " + join(choices, ", "));
}

std::optional<std::int64_t> Call::integer(std::string_view name, std::int64_t least, std::int64_t most) const {
  const auto value = text(name);
  if (!value) return std::nullopt;
  const auto number = parse_integer(*value);
  if (number && *number >= least && *number <= most) return number;
  throw invalid_parameter(name, fmt::format("must be a whole number from {} to {}", least, most));
}

std::optional<Seq> Call::seq(std::string_view name) const {
  const auto value = integer(name, 0, number(seq_max));
  return value ? std::optional(Seq{*value}) : std::nullopt;
}

std::size_t Call::limit() const {
  return static_cast<std::size_t>(integer("limit", 1, limits::page_items_max).value_or(limits::page_items_default));
}

std::optional<std::string> Call::cursor() const {
  const auto given = text("cursor");
  if (!given || given->empty()) return std::nullopt;
  auto position = base64url_decode(*given);
  if (!position || !is_utf8(*position)) throw invalid_parameter("cursor", foreign_cursor);
  return position;
}

std::optional<std::int64_t> Call::numeric_cursor() const {
  const auto position = cursor();
  if (!position) return std::nullopt;
  const auto value = parse_integer(*position);
  if (!value || *value < 0 || *value > number(seq_max)) throw invalid_parameter("cursor", foreign_cursor);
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
