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

std::vector<std::string> strings_of(JsonView list) {
  std::vector<std::string> strings;
  for (const JsonView element : list.elements()) strings.push_back(element.string());
  return strings;
}

/// Empty unless the keyword is one for `OwnKeywords::Judged`.
std::string complaint_of(std::string_view keyword, JsonView operand) {
  if (keyword == "anyOf") return "must fit at least one schema of anyOf";
  if (keyword == "oneOf") return "must fit exactly one schema of oneOf";
  if (keyword == "not") return "must not fit the schema under not";
  if (keyword == "contains") return "must hold an item that fits the schema under contains";
  if (!is_among(keyword, {"minItems", "maxItems", "minProperties", "maxProperties"})) return {};
  return fmt::format("must have at {} {}", keyword.starts_with("min") ? "least" : "most",
                     counted(operand.integer().value_or(0), keyword.ends_with("Items") ? "item" : "field"));
}

/// A subschema, and where it lies.
struct Place {
  JsonView node;
  std::string path;
  int levels = 1;
  /// It applies to the same value as its part does, not to something inside that.
  bool is_in_place = true;
  bool is_condition = false;

  Place at(JsonView child, std::string_view step) const {
    return {child, fmt::format("{}.{}", path, step), levels + 1, is_in_place, is_condition};
  }
  Place inward() const { return {node, path, levels, false, is_condition}; }
  Place as_condition() const { return {node, path, levels, is_in_place, true}; }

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
      const Source source = sources_[reading_];
      if (source.keyword.empty()) {
        write_schema(source.place);
      } else {
        out_.begin_object().key(source.keyword);
        write_operand(source.keyword, source.place);
        out_.end_object();
      }
      split_.parts.push_back(std::exchange(out_, {}).take_json());
    }
    for (std::size_t part = 0; part < sources_.size(); ++part) refuse_loop_from(part);
    return std::move(split_);
  }

 private:
  struct Source {
    Place place;
    /// If the part is to hold this keyword alone, whose operand `place` then is.
    std::string keyword;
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
    OwnKeywords own{.levels = place.levels, .is_condition = place.is_condition};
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
    } else if (std::string complaint = complaint_of(keyword, operand.node); !complaint.empty()) {
      own.judged.push_back({sources_.size(), std::move(complaint)});
      if (operand.is_in_place) sources_[reading_].in_place.push_back(sources_.size());
      sources_.push_back({{operand.node, operand.path}, keyword});
    } else if (keyword == "required") {
      operand.need(is_list_of_strings(operand.node), "must be a list of strings");
      own.required.push_back({std::nullopt, strings_of(operand.node)});
    } else if (keyword == "dependencies") {
      for (const auto& [name, member] : operand.node.members()) {
        if (is_list_of_strings(member)) own.required.push_back({name.string(), strings_of(member)});
      }
      // Those that are schemas are left.
      return false;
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
      // A wrong type is the likeliest cause of whatever else fails.
      own.rules.insert(keyword == "type" ? own.rules.begin() : own.rules.end(), std::move(*rule));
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
    if (keyword == "if") return write_schema(operand.as_condition());
    if (is_among(keyword, {"not", "then", "else"})) return write_schema(operand);
    if (is_among(keyword, {"allOf", "anyOf", "oneOf"})) return write_list(operand);
    if (keyword == "items" && node.is(JsonType::array)) return write_list(operand.inward());
    if (is_among(keyword, {"items", "additionalItems", "contains", "additionalProperties"})) {
      return write_schema(operand.inward());
    }
    if (keyword == "properties") return write_map(operand.inward(), false);
    if (keyword == "dependencies") return write_map(operand, true);

    operand.need(is_among(keyword, {"minItems", "maxItems", "minProperties", "maxProperties"}),
                 "is not a keyword of JSON Schema draft 7; start a note of your own with x-");
    operand.need(node.integer().value_or(-1) >= 0, "must be a whole number, at least 0");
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
      if (takes_names && is_list_of_strings(member)) continue;
      out_.key(name);
      write_schema(map.at(member, name.string()));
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
