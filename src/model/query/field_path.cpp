#include "model/query/field_path.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace outboxd {
namespace {

/// Where the first `*` stands that is a name of its own.
std::size_t find_wildcard(std::string_view path) {
  for (auto at = path.find('*'); at != std::string_view::npos; at = path.find('*', at + 1)) {
    if ((at == 0 || path[at - 1] == '.') && (at + 1 == path.size() || path[at + 1] == '.')) return at;
  }
  return std::string_view::npos;
}

bool any_below(JsonView value, std::string_view path, const std::function<bool(JsonView)>& passes) {
  if (const auto found = value.at_path(path)) return passes(*found);
  const std::size_t star = find_wildcard(path);
  if (star == std::string_view::npos) return false;
  const auto parent = star == 0 ? value : value.at_path(path.substr(0, star - 1));
  if (!parent) return false;
  const auto below = [&](JsonView child) {
    return star + 1 == path.size() ? passes(child) : any_below(child, path.substr(star + 2), passes);
  };
  if (const auto named = parent->find("*")) return below(*named);
  return std::ranges::any_of(parent->elements(), below) ||
         std::ranges::any_of(parent->members(), below, &JsonMember::value);
}

}  // namespace

FieldPath FieldPath::in_data(std::string_view text) {
  FieldPath path;
  path.text_ = text;
  path.path_ = text;
  return path;
}

FieldPath FieldPath::in_record(std::string_view text) {
  FieldPath path = in_data(text);
  if (text == "@id") path.source_ = Source::id;
  if (text == "@created_at") path.source_ = Source::created_at;
  if (text == "@updated_at") path.source_ = Source::updated_at;
  if (text == "@source") path.source_ = Source::owner;
  if (text.starts_with(".@")) path.path_.erase(0, 1);
  return path;
}

std::size_t FieldPath::steps() const { return 1 + static_cast<std::size_t>(std::ranges::count(path_, '.')); }

bool FieldPath::has_empty_name() const {
  return path_.empty() || path_.starts_with('.') || path_.find("..") != std::string::npos;
}

std::optional<std::string> FieldPath::flaw_as_single() const {
  if (has_empty_name()) return fmt::format("has an empty name in {}", quote(text_));
  if (find_wildcard(path_) != std::string_view::npos) {
    return fmt::format("needs one value for each record, so {} cannot have a *", quote(text_));
  }
  if (steps() > JsonText::depth_max) return fmt::format("goes deeper than a record can in {}", quote(text_));
  return std::nullopt;
}

WallTime FieldPath::time_in(const RecordView& record) const {
  return source_ == Source::created_at ? record.created_at : record.updated_at;
}

std::optional<JsonView> FieldPath::value_in(const RecordView& record, std::string& scratch) const {
  if (source_ == Source::data) return record.data.at_path(path_);
  if (is_source() && record.source.empty()) return std::nullopt;
  scratch.clear();
  if (is_time()) {
    append_json_string(scratch, format_time(time_in(record)));
  } else {
    append_json_string(scratch, is_source() ? record.source : record.id);
  }
  return JsonView::trusted(scratch);
}

bool FieldPath::any_in(const RecordView& record, const std::function<bool(JsonView)>& passes) const {
  if (source_ == Source::data) return any_below(record.data, path_, passes);
  std::string scratch;
  const auto value = value_in(record, scratch);
  return value && passes(*value);
}

}  // namespace outboxd
