#include "app/toml_file.hpp"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <functional>

#include "base/problem.hpp"
#include "json/writer.hpp"

namespace outboxd {
namespace {

Problem fault_at(const toml::source_region& place, std::string_view complaint) {
  if (place.begin.line == 0) return {code::invalid_field, std::string(complaint)};
  return {code::invalid_field, fmt::format("line {}: {}", place.begin.line, complaint)};
}

struct Substitution {
  FileVariables& variables;
  const std::string& file;
  /// The top-level key that the node is under.
  std::string top;
};

std::string with_variables(const toml::value<std::string>& node, const Substitution& substitution) {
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
    } else {
      substitution.variables.unset.emplace(
          substitution.top,
          fault_at(node.source(), fmt::format("the variable {} is not set", name)).within(substitution.file));
    }
    rest.remove_prefix(close + 1);
  }
  return result.append(rest);
}

std::vector<const toml::key*> keys_as_written(const toml::table& table) {
  std::vector<const toml::key*> keys;
  for (const auto& entry : table) keys.push_back(&entry.first);
  std::ranges::sort(keys,
                    [](const auto* left, const auto* right) { return left->source().begin < right->source().begin; });
  return keys;
}

void write_node(JsonWriter& out, const toml::node& node, const Substitution& substitution) {
  if (const auto* table = node.as_table()) {
    out.begin_object();
    for (const toml::key* key : keys_as_written(*table))
      write_node(out.key(key->str()), *table->get(*key), substitution);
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

JsonText to_json(const std::string& name, FileVariables& variables, const std::function<toml::table()>& parse) try {
  const toml::table file = parse();
  JsonWriter out;
  out.begin_object();
  for (const toml::key* key : keys_as_written(file)) {
    const Substitution substitution{variables, name, std::string(key->str())};
    JsonWriter value;
    write_node(value, *file.get(*key), substitution);
    if (!variables.unset.contains(substitution.top)) out.key(key->str()).value(value.take_json());
  }
  return out.end_object().take_json();
} catch (const toml::parse_error& error) {
  throw fault_at(error.source(), error.description()).within(name);
} catch (const Problem& problem) {
  throw problem.within(name);
}

}  // namespace

JsonText read_toml_file(const std::string& path, FileVariables& variables) {
  return to_json(path, variables, [&] { return toml::parse_file(path); });
}

JsonText read_toml_text(const std::string& name, std::string_view text, FileVariables& variables) {
  return to_json(name, variables, [&] { return toml::parse(text); });
}

}  // namespace outboxd
