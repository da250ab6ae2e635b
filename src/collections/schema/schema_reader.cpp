#include "collections/schema/schema_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <span>

#include "base/problem.hpp"
#include "base/text.hpp"
#include "json/writer.hpp"

namespace outboxd {
namespace {

constexpr std::size_t subschemas_max = 5000;
constexpr int patterns_max = 100;

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) > 0;
}

bool is_annotation(std::string_view keyword) {
  return keyword.starts_with("x-") ||
         is_among(keyword,
                  {"$schema", "$id", "id", "$comment", "$defs", "definitions", "title", "description", "default",
                   "examples", "deprecated", "readOnly", "writeOnly", "contentMediaType", "contentEncoding"});
}

bool is_list_of_strings(JsonView value) {
  return value.is(JsonType::array) &&
         std::ranges::all_of(value.elements(), [](JsonView each) { return each.is(JsonType::string); });
}

bool names_types(JsonView value) {
  const auto names = value.is(JsonType::array) ? value.elements() : std::vector{value};
  return !names.empty() && std::ranges::all_of(names, [](JsonView name) {
    return name.is(JsonType::string) &&
           is_among(name.string(), {"object", "array", "string", "number", "integer", "boolean", "null"});
  });
}

/// A subschema, and where it lies.
struct Place {
  JsonView node;
  std::string path;
  int levels = 1;
  /// It applies to the same value as its part does, not to something inside that.
  bool is_in_place = true;

  Place at(JsonView child, std::string_view step) const {
    return {child, fmt::format("{}.{}", path, step), levels + 1, is_in_place};
  }
  Place inward() const { return {node, path, levels, false}; }

  void need(bool holds, std::string_view complaint) const {
    if (holds) return;
    Problem problem(code::invalid_field, fmt::format("{} {}", printable(path), complaint));
    problem.field = path;
    throw Problem(problem);
  }
};

class Reader {
 public:
  explicit Reader(JsonView root) : root_(root) {}

  SplitSchema read() {
    part_for({root_, "schema"});
    for (; reading_ < sources_.size(); ++reading_) {
      write_schema(Place(sources_[reading_].place));
      split_.parts.push_back(std::exchange(out_, {}).take_json());
    }
    for (std::size_t part = 0; part < sources_.size(); ++part) refuse_loop_from(part);
    return std::move(split_);
  }

 private:
  struct Source {
    Place place;
    /// The parts that it applies to the very same value.
    std::vector<std::size_t> in_place;
    enum { unseen, open, sound } state = unseen;
  };

  std::size_t part_for(const Place& place) {
    const auto [known, is_new] = parts_by_address_.emplace(place.node.text().data(), sources_.size());
    if (is_new) sources_.push_back({{place.node, place.path}});
    return known->second;
  }

  void refuse_loop_from(std::size_t part) {
    Source& source = sources_[part];
    source.place.need(source.state != Source::open, "leads back to itself by $ref, without going into the record");
    if (source.state == Source::sound) return;
    source.state = Source::open;
    for (const std::size_t next : source.in_place) refuse_loop_from(next);
    source.state = Source::sound;
  }

  void write_schema(const Place& place) {
    place.need(place.node.is(JsonType::object) || place.node.is(JsonType::boolean), "must be an object, true or false");
    place.need(split_.own.size() < subschemas_max, fmt::format("is past the most subschemas, {}", subschemas_max));
    OwnKeywords own{.levels = place.levels};
    if (place.node.text() == "false") own.rules.push_back({[](auto&&...) { return false; }, "is not allowed"});
    out_.begin_object();
    for (const auto& [key, operand] : place.node.members()) {
      const std::string keyword = key.string();
      const Place here = place.at(operand, keyword);
      if (is_annotation(keyword) || read_own(own, keyword, here, place.node)) continue;
      out_.key(keyword);
      write_operand(keyword, here);
    }
    out_.field(SplitSchema::own_keyword, split_.own.size()).end_object();
    split_.own.push_back(std::move(own));
  }

  /// False if the keyword is the library's.
  bool read_own(OwnKeywords& own, const std::string& keyword, const Place& operand, JsonView schema) {
    if (keyword == "$ref") {
      own.reference = part_for(target_of(operand));
      if (operand.is_in_place) sources_[reading_].in_place.push_back(*own.reference);
    } else if (keyword == "propertyNames") {
      own.property_names = part_for(operand);
    } else if (keyword == "patternProperties") {
      operand.need(operand.node.is(JsonType::object), "must be an object");
      for (const auto& [pattern, member] : operand.node.members()) {
        const Place here = operand.at(member, pattern.string());
        own.pattern_properties.emplace_back(value_rule("pattern", {pattern, here.path}).value(), part_for(here));
      }
    } else if (keyword == "additionalProperties" && schema.find("patternProperties")) {
      own.additional_properties = part_for(operand);
      for (const auto& member : schema["properties"].members()) own.properties.push_back(member.key.string());
      std::ranges::sort(own.properties);
    } else if (auto rule = value_rule(keyword, operand)) {
      own.rules.push_back(std::move(*rule));
    } else {
      return false;
    }
    return true;
  }

  std::optional<ValueRule> value_rule(std::string_view keyword, const Place& operand) {
    operand.need(keyword != "pattern" || ++patterns_ <= patterns_max,
                 fmt::format("is past the most patterns, {}", patterns_max));
    try {
      return read_value_rule(keyword, operand.node);
    } catch (const std::invalid_argument& error) {
      operand.need(false, error.what());
      throw;
    }
  }

  /// Each object or list is read once, however many references lead through it.
  std::optional<JsonView> child_of(JsonView parent, const std::string& step) {
    const auto [known, is_new] = children_by_address_.try_emplace(parent.text().data());
    auto& children = known->second;
    if (is_new) {
      for (const auto& [name, member] : parent.members()) children.emplace(name.string(), member);
      for (const JsonView element : parent.elements()) children.emplace(std::to_string(children.size()), element);
    }
    const auto found = children.find(step);
    return found == children.end() ? std::nullopt : std::optional(found->second);
  }

  Place target_of(const Place& reference) {
    const std::string pointer = percent_decode(reference.node.string()).value_or("");
    reference.need(pointer == "#" || pointer.starts_with("#/"),
                   R"(must point into this schema, as "#/definitions/line" does: nothing is fetched)");
    Place target{root_, "schema"};
    const auto steps = split(pointer, '/');
    for (const std::string_view escaped : std::span(steps).subspan(1)) {
      std::string step(escaped);
      replace_all(step, "~1", "/");
      replace_all(step, "~0", "~");
      const auto child = child_of(target.node, step);
      reference.need(child.has_value(), "points at nothing");
      target = target.at(child.value_or(root_), step);
    }
    return target;
  }

  void write_operand(const std::string& keyword, const Place& operand) {
    const JsonView node = operand.node;
    if (is_among(keyword, {"not", "if", "then", "else"})) return write_schema(operand);
    if (is_among(keyword, {"allOf", "anyOf", "oneOf"})) return write_list(operand);
    if (keyword == "items" && node.is(JsonType::array)) return write_list(operand.inward());
    if (is_among(keyword, {"items", "additionalItems", "contains", "additionalProperties"})) {
      return write_schema(operand.inward());
    }
    if (keyword == "properties") return write_map(operand.inward(), false);
    if (keyword == "dependencies") return write_map(operand, true);

    if (keyword == "type") {
      operand.need(names_types(node),
                   "must be object, array, string, number, integer, boolean or null, or a list of those");
    } else if (keyword == "required") {
      operand.need(is_list_of_strings(node), "must be a list of strings");
    } else {
      operand.need(is_among(keyword, {"minItems", "maxItems", "minProperties", "maxProperties"}),
                   "is not a keyword of JSON Schema draft 7; start a note of your own with x-");
      operand.need(node.integer().value_or(-1) >= 0, "must be a whole number, at least 0");
    }
    out_.value(node);
  }

  void write_list(const Place& list) {
    const auto elements = list.node.elements();
    list.need(!elements.empty(), "must be a list of schemas");
    out_.begin_array();
    for (std::size_t at = 0; at < elements.size(); ++at) write_schema(list.at(elements[at], std::to_string(at)));
    out_.end_array();
  }

  void write_map(const Place& map, bool takes_names) {
    map.need(map.node.is(JsonType::object), "must be an object");
    out_.begin_object();
    for (const auto& [name, member] : map.node.members()) {
      out_.key(name);
      if (takes_names && is_list_of_strings(member)) {
        out_.value(member);
      } else {
        write_schema(map.at(member, name.string()));
      }
    }
    out_.end_object();
  }

  JsonView root_;
  std::vector<Source> sources_;
  std::map<const char*, std::size_t> parts_by_address_;
  std::map<const char*, std::map<std::string, JsonView>> children_by_address_;
  std::size_t reading_ = 0;
  int patterns_ = 0;
  JsonWriter out_;
  SplitSchema split_;
};

}  // namespace

SplitSchema split_schema(JsonView schema) { return Reader(schema).read(); }

}  // namespace outboxd
