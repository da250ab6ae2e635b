#include "json/difference.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "json/writer.hpp"

namespace outboxd {
namespace {

/// Visits each name in which two objects differ, with its value in `before` or null, until `visit` returns false.
template <typename Visit>
void scan_differences(JsonView before, JsonView after, const Visit& visit) {
  const std::vector<JsonMember> olds = before.members();
  const std::vector<JsonMember> news = after.members();
  // Most updates keep the names in their order, and then need no table.
  std::size_t paired = 0;
  for (; paired < std::min(olds.size(), news.size()) && olds[paired].key.text() == news[paired].key.text(); ++paired) {
    const JsonMember& old = olds[paired];
    if (!is_same_value(old.value, news[paired].value) && !visit(old.key, &old.value)) return;
  }
  std::unordered_map<std::string, const JsonView*> unpaired;
  for (std::size_t at = paired; at < olds.size(); ++at) unpaired.emplace(olds[at].key.string(), &olds[at].value);
  for (std::size_t at = paired; at < news.size(); ++at) {
    const auto found = unpaired.extract(news[at].key.string());
    const JsonView* old = found ? found.mapped() : nullptr;
    if ((old == nullptr || !is_same_value(*old, news[at].value)) && !visit(news[at].key, old)) return;
  }
  for (std::size_t at = paired; at < olds.size() && !unpaired.empty(); ++at) {
    if (unpaired.erase(olds[at].key.string()) > 0 && !visit(olds[at].key, &olds[at].value)) return;
  }
}

}  // namespace

bool is_same_value(JsonView left, JsonView right) {
  if (left.text() == right.text()) return true;
  if (left.type() != right.type()) return false;
  if (left.is(JsonType::number)) return compare_json_numbers(left.text(), right.text()) == 0;
  if (left.is(JsonType::string)) return left.string() == right.string();
  if (left.is(JsonType::array)) return std::ranges::equal(left.elements(), right.elements(), is_same_value);
  if (!left.is(JsonType::object)) return false;
  bool same = true;
  scan_differences(left, right, [&](JsonView /*name*/, const JsonView* /*old*/) { return same = false; });
  return same;
}

std::string describe_change(JsonView before, JsonView after) {
  JsonWriter out;
  JsonWriter previous;
  out.begin_object().key("changed").begin_array();
  previous.begin_object();
  scan_differences(before, after, [&](JsonView name, const JsonView* old) {
    out.value(name);
    if (old != nullptr) previous.key(name).value(*old);
    return true;
  });
  return out.end_array().field("previous", previous.end_object().take_json()).end_object().take();
}

JsonText undo_change(JsonView after, JsonView change) {
  std::unordered_set<std::string> changed;
  for (const JsonView name : change["changed"].elements()) changed.insert(name.string());
  JsonWriter out;
  out.begin_object().members_of(change["previous"]);
  for (const auto& [name, value] : after.members()) {
    if (!changed.contains(name.string())) out.key(name).value(value);
  }
  return out.end_object().take_json();
}

}  // namespace outboxd
