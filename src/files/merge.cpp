#include "files/merge.hpp"

#include <algorithm>
#include <unordered_map>

#include "base/text.hpp"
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

}  // namespace

bool holds_nothing(JsonView value) {
  if (!value.is(JsonType::string)) return value.is(JsonType::null);
  const char first = value.text()[1];
  return first == '"' || ((first == ' ' || first == '\\') && trim(value.string()).empty());
}

JsonText FieldMerge::applied_to(JsonView stored, JsonView row) const {
  const bool is_table = !columns.empty();
  Members cells(row);
  JsonWriter out;
  out.reserve(stored.text().size() + row.text().size());
  out.begin_object();
  for (const auto& [key, old] : stored.members()) {
    const auto cell = cells.take(key);
    if (!cell) {
      if (holds_nothing(old) || !columns.contains(key.string())) out.key(key).value(old);
      continue;
    }
    const bool is_same = is_table && ((holds_nothing(*cell) && holds_nothing(old)) ||
                                      (is_export && cell->is(JsonType::string) && cell->string() == old.string()));
    out.key(key).value(is_same ? old : *cell);
  }
  for (const auto& [key, cell] : cells.left()) {
    if (!(is_table && holds_nothing(cell)) && !added_columns.contains(key.string())) out.key(key).value(cell);
  }
  return out.end_object().take_json();
}

std::vector<std::string> fields_lost(JsonView before, JsonView after) {
  std::vector<std::string> names;
  if (before.text() == after.text()) return names;
  Members kept(after);
  for (const auto& [key, old] : before.members()) {
    const auto value = kept.take(key);
    if (!holds_nothing(old) && (!value || holds_nothing(*value))) names.push_back(key.string());
  }
  return names;
}

}  // namespace outboxd
