// Shows a `JsonView` to Valijson, which fixes the names here. Nothing is converted, and each look is paid for.
#pragma once

#include <algorithm>
#include <memory>
#include <stdexcept>
#include <valijson/internal/basic_adapter.hpp>
#include <valijson/internal/frozen_value.hpp>
#include <vector>

#include "collections/schema/work_budget.hpp"
#include "json/view.hpp"

namespace outboxd {

class JsonAdapter;

struct JsonNode {
  JsonView json = JsonView::trusted("{}");
  /// Null in a schema.
  WorkBudget* budget = nullptr;
  /// What it costs to copy the path to here, as the library does at every step inward.
  std::size_t path_units = 0;

  void spend(std::size_t units) const {
    if (budget != nullptr) budget->spend(units);
  }
  JsonNode child(JsonView value, std::size_t name_bytes) const {
    const JsonNode inner{value, budget, path_units + WorkBudget::step + name_bytes};
    spend(inner.path_units + value.text().size());
    return inner;
  }
};

/// A list's elements, or an object's members by name.
template <typename Item>
class JsonItems {
 public:
  struct const_iterator : std::vector<Item>::const_iterator {
    void advance(std::ptrdiff_t steps) { *this += steps; }
    const_iterator& operator--() {
      advance(-1);
      return *this;
    }
  };

  JsonItems() = default;
  explicit JsonItems(std::vector<Item> items) : items_(std::make_shared<std::vector<Item>>(std::move(items))) {}

  const_iterator begin() const { return {items().begin()}; }
  const_iterator end() const { return {items().end()}; }
  std::size_t size() const { return items().size(); }

  const_iterator find(const std::string& name) const {
    if (size() > 0) begin()->second.node().spend(WorkBudget::step);
    const auto found = std::ranges::lower_bound(items(), name, {}, &Item::first);
    return {found != items().end() && found->first == name ? found : items().end()};
  }

 private:
  const std::vector<Item>& items() const {
    static const std::vector<Item> none;
    return items_ ? *items_ : none;
  }

  std::shared_ptr<const std::vector<Item>> items_;
};

using JsonAdapterMember = std::pair<std::string, JsonAdapter>;
using JsonAdapterArray = JsonItems<JsonAdapter>;
using JsonAdapterObject = JsonItems<JsonAdapterMember>;

class JsonAdapterValue {
 public:
  explicit JsonAdapterValue(const JsonNode& node = {}) : node_(node) {}

  static bool hasStrictTypes() { return true; }
  static valijson::adapters::FrozenValue* freeze() { throw std::logic_error("const and enum are not the library's"); }

  bool isArray() const { return is(JsonType::array); }
  bool isBool() const { return is(JsonType::boolean); }
  bool isNull() const { return is(JsonType::null); }
  bool isNumber() const { return is(JsonType::number); }
  bool isObject() const { return is(JsonType::object); }
  bool isString() const { return is(JsonType::string); }
  bool isDouble() const { return isNumber(); }
  /// Asked only of a schema's own numbers, since `type` is not the library's.
  bool isInteger() const { return node_.json.integer().has_value(); }

  bool getBool(bool& result) const {
    result = node_.json.is_true();
    return isBool();
  }
  static bool getDouble(double& /*result*/) { return false; }
  bool getInteger(std::int64_t& result) const {
    result = node_.json.integer().value_or(0);
    return node_.json.integer().has_value();
  }
  bool getString(std::string& result) const {
    node_.spend(node_.json.text().size());
    if (isString()) result = node_.json.string();
    return isString();
  }
  bool getArraySize(std::size_t& result) const {
    node_.spend(node_.json.text().size());
    result = node_.json.elements().size();
    return isArray();
  }
  bool getObjectSize(std::size_t& result) const {
    node_.spend(node_.json.text().size());
    result = node_.json.members().size();
    return isObject();
  }
  inline opt::optional<JsonAdapterArray> getArrayOptional() const;
  inline opt::optional<JsonAdapterObject> getObjectOptional() const;

 private:
  bool is(JsonType type) const {
    node_.spend(WorkBudget::step / 4);
    return node_.json.is(type);
  }

  JsonNode node_;
};

class JsonAdapter : public valijson::adapters::BasicAdapter<JsonAdapter, JsonAdapterArray, JsonAdapterMember,
                                                            JsonAdapterObject, JsonAdapterValue> {
 public:
  explicit JsonAdapter(const JsonNode& node) : BasicAdapter(JsonAdapterValue(node)), node_(node) {}

  const JsonNode& node() const { return node_; }

 private:
  JsonNode node_;
};

opt::optional<JsonAdapterArray> JsonAdapterValue::getArrayOptional() const {
  if (!isArray()) return {};
  const auto views = node_.json.elements();
  std::vector<JsonAdapter> elements;
  elements.reserve(views.size());
  for (const JsonView element : views) elements.emplace_back(node_.child(element, 0));
  return JsonAdapterArray(std::move(elements));
}

opt::optional<JsonAdapterObject> JsonAdapterValue::getObjectOptional() const {
  if (!isObject()) return {};
  std::vector<std::pair<std::string, JsonView>> views;
  for (const auto& [name, value] : node_.json.members()) views.emplace_back(name.string(), value);
  std::ranges::sort(views, {}, [](const auto& member) { return std::string_view(member.first); });
  std::vector<JsonAdapterMember> members;
  members.reserve(views.size());
  for (const auto& [name, value] : views) members.emplace_back(name, node_.child(value, name.size()));
  return JsonAdapterObject(std::move(members));
}

}  // namespace outboxd

template <>
struct valijson::adapters::AdapterTraits<outboxd::JsonAdapter> {
  using DocumentType = outboxd::JsonNode;
  static std::string adapterName() { return "JsonAdapter"; }
};
