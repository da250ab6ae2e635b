#include "app/environment.hpp"

#include <re2/re2.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <mutex>

#include "base/problem.hpp"
#include "base/text.hpp"

namespace outboxd {
namespace {

/// By the rules of systemd's `EnvironmentFile=`.
std::string unquoted(std::string value) {
  const char quote = value.empty() ? '\0' : value.front();
  const bool is_quoted = (quote == '"' || quote == '\'') && value.size() > 1 && value.back() == quote;
  if (is_quoted) value = value.substr(1, value.size() - 2);
  if (!is_quoted || quote == '"') RE2::GlobalReplace(&value, is_quoted ? R"(\\(["\\`$]))" : R"(\\(.))", R"(\1)");
  return value;
}

void load_environment(const std::filesystem::path& path) {
  const RE2 assignment(R"(\s*([A-Za-z_]\w*)\s*=\s*(.*?)\s*)");
  std::ifstream file(path);
  std::vector<std::pair<std::string, std::string>> missing;
  for (std::string line, name, value; std::getline(file, line);) {
    if (RE2::FullMatch(line, assignment, &name, &value) && std::getenv(name.c_str()) == nullptr) {
      missing.emplace_back(name, unquoted(value));
    }
  }
  // The last line for a name counts.
  for (const auto& [name, value] : missing) setenv(name.c_str(), value.c_str(), 1);
}

/// The service may be called `outboxd`, or `outboxd-hq`. `OUTBOXD_PORT=8470` is not one: it is a setting misspelt.
bool is_service_link(const std::string& entry) {
  static const RE2 link(
      R"(OUTBOXD(_\w+)?_(SERVICE_(HOST|PORT(_\w+)?)=.*|PORT=(tcp|udp|sctp)://.*|PORT_\d+_(TCP|UDP|SCTP)(_\w+)?=.*))");
  return RE2::FullMatch(entry, link);
}

}  // namespace

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

void load_environment_beside(const std::string& config_file) {
  static std::once_flag once;
  std::call_once(once, [&] { load_environment(std::filesystem::path(config_file).replace_filename("environment")); });
}

void refuse_unknown_variables(const std::set<std::string>& known) {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string name(split(*entry, '=').front());
    if (name.starts_with("OUTBOXD_") && !known.contains(name) && !is_service_link(*entry)) {
      throw Problem(code::unknown_field, "The variable " + name + " is not a known setting");
    }
  }
}

}  // namespace outboxd
