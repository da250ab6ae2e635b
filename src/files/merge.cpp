#include "files/merge.hpp"

#include <algorithm>
#include <unordered_map>

#include "base/text.hpp"
#include "files/notations.hpp"
#include "json/content.hpp"
#include "json/place.hpp"
#include "json/writer.hpp"

namespace outboxd {
namespace {

/// An object's members, each of which can be taken once.
class Members {
 public:
  explicit Members(JsonView object) : members_(object.members()), is_taken_(members_.size()) {}

  std::optional<JsonView> take(JsonView key) {
    // Mostly they are asked for in their order, and then need no table.
    if (next_ == members_.size() || members_[next_].key.text() != key.text()) {
      for (std::size_t at = places_.size(); at < members_.size(); ++at) places_.emplace(members_[at].key.string(), at);
      const auto found = places_.find(key.string());
      if (found == places_.end()) return std::nullopt;
      next_ = found->second;
    }
    is_taken_[next_] = true;
    return members_[next_++].value;
  }

  std::vector<JsonMember> left() const {
    std::vector<JsonMember> left;
    for (std::size_t at = 0; at < members_.size(); ++at) {
      if (!is_taken_[at]) left.push_back(members_[at]);
    }
    return left;
  }

 private:
  std::vector<JsonMember> members_;
  std::vector<bool> is_taken_;
  std::unordered_map<std::string, std::size_t> places_;
  std::size_t next_ = 0;
};

constexpr JsonView no_value = JsonView::trusted("null");

bool has_dot(std::string_view name) { return name.find('.') != std::string_view::npos; }

/// Whether an export, with either decimal mark, writes the value so.
bool is_exported_as(JsonView value, std::string text) {
  if (value.is(JsonType::number)) std::ranges::replace(text, ',', '.');
  return !value.is(JsonType::null) && text == value.string();
}

std::optional<JsonText> parsed(std::string_view text, JsonType type) {
  try {
    JsonText value = JsonText::parse(text, JsonText::depth_max - 1);
    if (value.view().is(type)) return value;
    return std::nullopt;
  } catch (const Problem&) {
    return std::nullopt;
  }
}

}  // namespace

void FieldMerge::name_columns(const TableColumns& table) {
  commas_separate_ = table.commas_separate;
  for (const std::string& name : table.names) {
    Column& column = columns_[name];
    column.has_stated_type = table.types.contains(name) || options_.declared_types.contains(name);
    // As a number, the id `007` would no longer be its record's.
    if (std::ranges::count(options_.id_fields, name) == 0) column.usual_type = options_.stored_fields.type_at(name);
    column.is_nested = options_.stored_fields.is_nested(name);
    if (has_dot(name)) paths_.push_back(name);
    shapes_new_records_ = shapes_new_records_ || column.is_nested ||
                          (!column.has_stated_type && column.usual_type && column.usual_type != JsonType::string);
  }
}

JsonText FieldMerge::applied_to(std::optional<JsonView> stored, const std::string& id, JsonView row) const {
  if (!stored && !shapes_new_records_) return JsonText(row);
  const JsonView before = stored.value_or(JsonView::trusted("{}"));
  Members cells(row);
  JsonWriter out;
  out.reserve(before.text().size() + row.text().size());
  out.begin_object();
  for (const auto& [key, old] : before.members()) {
    if (const auto cell = cells.take(key)) {
      out.key(key).value(value_of(key.string(), *cell, old));
    } else if (is_blank(old) || !columns_.contains(key.string())) {
      out.key(key).value(old);
    }
  }

  std::vector<std::pair<std::string, JsonView>> nested;
  for (const auto& [key, cell] : cells.left()) {
    std::string name = key.string();
    const auto column = columns_.find(name);
    const bool is_column = column != columns_.end();
    if (has_dot(name) && ((is_column && column->second.is_nested) || Place::of(before, name).missing != name)) {
      nested.emplace_back(std::move(name), cell);
      continue;
    }
    // An export fills the column `id` for a record that has no such field.
    const bool is_filler = is_blank(cell) || (options_.checks_seqs && name == "id" && cell.string() == id);
    if (!stored || !is_column || !is_filler) out.key(key).value(value_of(name, cell, std::nullopt));
  }
  // A blank cell may have made no field.
  for (const std::string& path : paths_) {
    if (stored && !row.find(path) && !before.find(path)) nested.emplace_back(path, no_value);
  }
  JsonText data = out.end_object().take_json();
  for (const auto& [path, cell] : nested) data = with_path(std::move(data), stored, path, cell);
  return data;
}

JsonText FieldMerge::with_path(JsonText data, std::optional<JsonView> stored, const std::string& path,
                               JsonView cell) const {
  const auto old = stored ? stored->at_path(path) : std::nullopt;
  const JsonText value = value_of(path, cell, old);
  // Another column may hold the whole object, and have been edited.
  if (options_.checks_seqs && old && value.text() == old->text()) return data;
  const Place place = Place::of(data.view(), path);
  if (!place.missing.empty()) {
    if (!columns_.empty() && is_blank(value.view())) return data;
    // Nothing can be put inside text, a number or a list, and a field of the whole name hides nothing there.
    if (!place.reached.is(JsonType::object)) {
      JsonWriter out;
      return out.begin_object().members_of(data.view()).field(path, value).end_object().take_json();
    }
  }
  JsonText changed = place.filled_with(value.view());
  const bool is_deeper =
      has_dot(place.missing) || value.view().is(JsonType::object) || value.view().is(JsonType::array);
  return is_deeper ? JsonText::parse(changed.text()) : changed;
}

JsonText FieldMerge::value_of(const std::string& name, JsonView cell, std::optional<JsonView> stored) const {
  const JsonView old = stored.value_or(no_value);
  if (columns_.empty() || cell.text() == old.text()) return JsonText(cell);
  const auto column = columns_.find(name);
  if (column == columns_.end()) return JsonText(cell);
  std::optional<JsonText> value;
  if (cell.is(JsonType::string)) {
    const std::string text = cell.string();
    if (options_.checks_seqs && is_exported_as(old, text)) return JsonText(old);
    const auto type = is_blank(old) ? column->second.usual_type : old.type();
    if (type && !column->second.has_stated_type) value = read_as(*type, name, trim(text));
  }
  const JsonView given = value ? value->view() : cell;
  // A spreadsheet saves 2.50 as 2.5.
  const bool is_respelled = options_.checks_seqs && given.is(JsonType::number) && old.is(JsonType::number) &&
                            compare_json_numbers(given.text(), old.text()) == 0;
  const bool stays_blank = stored && is_blank(given) && is_blank(old);
  return JsonText(is_respelled || stays_blank ? old : given);
}

std::optional<JsonText> FieldMerge::read_as(JsonType type, const std::string& name, std::string_view text) const {
  if (type == JsonType::string) return std::nullopt;
  if (text.empty()) return JsonText();
  if (type == JsonType::boolean) {
    const auto truth = read_boolean(text);
    return truth ? std::optional(JsonText::trusted(*truth ? "true" : "false")) : std::nullopt;
  }
  if (type != JsonType::number) return parsed(text, type);
  const Readings readings = read_number(text);
  if (readings.is_empty()) return std::nullopt;
  if (!readings.is_doubtful()) return parsed(readings.under(readings.notation_shown().value_or(decimal_point)), type);
  const CellValue value{0, name, CellType::number, text, readings};
  Notations notations(options_, commas_separate_);
  notations.learn(value);
  notations.check_settled();
  return parsed(notations.meaning(value), type);
}

bool FieldMerge::is_doubtful(JsonView row) const {
  if (!options_.merges || columns_.empty() || options_.stored_fields.names().empty()) return false;
  std::string scratch;
  return std::ranges::any_of(row.members(), [&](const JsonMember& cell) {
    return cell.value.is(JsonType::string) && cell.value.text().find_first_of(".,") != std::string_view::npos &&
           read_number(content_of(cell.value, scratch)).is_doubtful();
  });
}

std::vector<std::string> FieldMerge::fields_lost(JsonView before, JsonView after) const {
  std::vector<std::string> names;
  if (before.text() == after.text()) return names;
  const auto is_lost = [](std::optional<JsonView> old, std::optional<JsonView> value) {
    return !is_blank(old.value_or(no_value)) && is_blank(value.value_or(no_value));
  };
  Members kept(after);
  for (const auto& [key, old] : before.members()) {
    if (is_lost(old, kept.take(key))) names.push_back(key.string());
  }
  for (const std::string& path : paths_) {
    if (!before.find(path) && is_lost(before.at_path(path), after.at_path(path))) names.push_back(path);
  }
  return names;
}

}  // namespace outboxd
