#include "app/toml_file.hpp"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <sstream>

#include "base/problem.hpp"
#include "json/writer.hpp"

namespace outboxd {
namespace {

Problem fault_at(const toml::source_region& place, std::string_view complaint) {
  if (place.begin.line == 0) return {code::invalid_field, std::string(complaint)};
  return {code::invalid_field, fmt::format("line {}: {}", place.begin.line, complaint)};
}

Problem unset_variable(const toml::node& node, const std::string& name) {
  return fault_at(node.source(), fmt::format("the variable {} is not set", name));
}

struct Substitution {
  FileVariables& variables;
  const toml::node* destinations;
  const toml::node* sources;
  /// Where a variable that is not set is noted. Null where it is an error at once.
  std::optional<Problem>* unset = nullptr;
};

std::string with_variables(const toml::value<std::string>& node, Substitution substitution) {
  std::string result;
  std::string_view rest = node.get();
  for (auto open = rest.find("${"); open != std::string_view::npos; open = rest.find("${")) {
    result += rest.substr(0, open);
    if (open > 0 && rest[open - 1] == '$') {
      result += '{';
      rest.remove_prefix(open + 2);
      continue;
    }
    const auto close = rest.find('}', open);
    if (close == std::string_view::npos) {
      throw fault_at(node.source(), "a ${ has no } after it; write $${ for those two characters");
    }
    const std::string& name = *substitution.variables.used.emplace(rest.substr(open + 2, close - open - 2)).first;
    if (const char* value = std::getenv(name.c_str())) {
      result += value;
    } else if (substitution.unset == nullptr) {
      throw unset_variable(node, name);
    } else if (!*substitution.unset) {
      *substitution.unset = unset_variable(node, name);
    }
    rest.remove_prefix(close + 1);
  }
  return result.append(rest);
}

void write_node(JsonWriter& out, const toml::node& node, Substitution substitution) {
  if (&node == substitution.destinations) substitution.unset = &substitution.variables.unset_in_destinations;
  if (&node == substitution.sources) substitution.unset = &substitution.variables.unset_in_sources;
  if (const auto* table = node.as_table()) {
    std::vector<const toml::key*> keys;
    for (const auto& entry : *table) keys.push_back(&entry.first);
    std::ranges::sort(keys,
                      [](const auto* left, const auto* right) { return left->source().begin < right->source().begin; });
    out.begin_object();
    for (const toml::key* key : keys) write_node(out.key(key->str()), *table->get(*key), substitution);
    out.end_object();
  } else if (const auto* array = node.as_array()) {
    out.begin_array();
    for (const toml::node& element : *array) write_node(out, element, substitution);
    out.end_array();
  } else if (const auto* text = node.as_string()) {
    out.value(with_variables(*text, substitution));
  } else if (const auto* whole = node.as_integer()) {
    out.value(whole->get());
  } else if (const auto* fraction = node.as_floating_point()) {
    out.value(fraction->get());
  } else if (const auto* flag = node.as_boolean()) {
    out.value(flag->get());
  } else {
    throw fault_at(node.source(), "a date or time must be written as a string");
  }
}

}  // namespace

JsonText read_toml_file(const std::string& path, FileVariables& variables) try {
  try {
    JsonWriter out;
    const toml::table file = toml::parse_file(path);
    write_node(out, file, {variables, file.get("destinations"), file.get("sources")});
    if (auto& unset = variables.unset_in_destinations) unset = unset->within(path);
    if (auto& unset = variables.unset_in_sources) unset = unset->within(path);
    return out.take_json();
  } catch (const toml::parse_error& error) {
    throw fault_at(error.source(), error.description());
  }
} catch (const Problem& problem) {
  throw problem.within(path);
}

}  // namespace outboxd
