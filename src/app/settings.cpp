#include "app/settings.hpp"

#include <array>
#include <cstdlib>

#include "app/environment.hpp"
#include "app/toml_file.hpp"
#include "base/problem.hpp"
#include "base/text.hpp"
#include "json/writer.hpp"

namespace outboxd {
namespace {

struct Setting {
  /// Its key in the file. Its variable is `OUTBOXD_` and this in capitals with `_` for `.`, and its flag, where a
  /// command has one, `--` and this with `-` for both.
  std::string_view name;
  /// `string`, `duration`, `size`, `integer`, `boolean` or `list`.
  std::string_view type;
  /// Empty for none.
  std::string_view preset;
};

constexpr auto settings = std::to_array<Setting>({
    {"data_dir", "string", "./outboxd-data"},
    {"listen", "string", "127.0.0.1:8470"},
    {"auth", "string", ""},
    {"tls.certificate", "string", ""},
    {"tls.key", "string", ""},
    {"cors.origins", "list", ""},
    {"inbox.listen", "string", ""},
    {"name", "string", ""},
    {"time_zone", "string", ""},
    {"log.level", "string", "info"},
    {"log.format", "string", "text"},
    {"clock.settle", "duration", "10m"},
    {"dispatch.mode", "string", "parallel"},
    {"queries.time_limit", "duration", "10s"},
    {"egress.allow", "list", ""},
    {"egress.deny", "list", ""},
    {"retention.events_age", "duration", "7d"},
    {"retention.events_size", "size", "1GiB"},
    {"retention.idempotency_age", "duration", "24h"},
    {"disk.floor", "size", "64MiB"},
    {"disk.ballast", "size", "32MiB"},
    {"disk.page_size", "size", "1KiB"},
    {"backup.every", "duration", ""},
    {"backup.keep", "integer", "7"},
    {"backup.folder", "string", ""},
    {"encryption.key_file", "string", ""},
    {"replica.url", "string", ""},
    {"replica.every", "duration", ""},
    {"replica.keep", "duration", ""},
    {"replica.allow_unencrypted", "boolean", ""},
    {"replica.drill", "duration", ""},
    {"replica.drill_folder", "string", ""},
    {"replica.endpoint", "string", ""},
    {"replica.region", "string", ""},
    {"replica.access_key", "string", ""},
    {"replica.secret_key", "string", ""},
    {"replica.session_token", "string", ""},
    {"replica.credentials_file", "string", ""},
    {"replica.addressing", "string", ""},
    {"replica.ca_file", "string", ""},
    {"replica.proxy", "string", ""},
    {"scrub.every", "duration", "7d"},
    {"alerts.backlog_events", "integer", "1000"},
    {"alerts.backlog_age", "duration", "5m"},
    {"alerts.failing_for", "duration", "0s"},
    {"alerts.dead_letters", "integer", "1"},
    {"alerts.disk_low", "size", "256MiB"},
    {"alerts.quiet", "duration", "5m"},
    {"alerts.peer_silent", "duration", "15m"},
});

constexpr std::string_view variable_prefix = "OUTBOXD_";

std::string variable_of(const Setting& setting) {
  std::string name(variable_prefix);
  for (const char letter : setting.name) name += letter == '.' ? '_' : static_cast<char>(std::toupper(letter));
  return name;
}

std::string flag_of(const Setting& setting) {
  std::string name = "--";
  for (const char letter : setting.name) name += letter == '.' || letter == '_' ? '-' : letter;
  return name;
}

/// Text that does not fit the type stays a string, to be refused by name like any ill-typed setting.
void write_typed(JsonWriter& out, const Setting& setting, std::string_view text) {
  if (setting.type == "integer" && parse_integer(text)) {
    out.value(parse_integer(text));
  } else if (setting.type == "boolean" && (text == "true" || text == "false")) {
    out.value(text == "true");
  } else if (setting.type == "list") {
    out.begin_array();
    for (const auto item : split(text, ',')) {
      if (!trim(item).empty()) out.value(trim(item));
    }
    out.end_array();
  } else {
    out.value(text);
  }
}

void overlay(JsonText& all, const Setting& setting, std::string_view text) {
  const auto path = split(setting.name, '.');
  JsonWriter patch;
  for (const auto key : path) patch.begin_object().key(key);
  write_typed(patch, setting, text);
  for (std::size_t level = 0; level < path.size(); ++level) patch.end_object();
  all = merge_patch(all.view(), patch.take_json().view());
}

std::set<std::string> known_variables(std::set<std::string> known) {
  known.insert({"OUTBOXD_CONFIG", "OUTBOXD_CONFIG_TOML", "OUTBOXD_URL", "OUTBOXD_TOKEN", "OUTBOXD_CA_FILE"});
  for (const Setting& setting : settings) known.insert(variable_of(setting));
  return known;
}

JsonText read_file(const Arguments& arguments, FileVariables& variables) {
  const std::string text = variable("OUTBOXD_CONFIG_TOML");
  const std::string file = arguments.get("--config").value_or(variable("OUTBOXD_CONFIG"));
  if (file.empty()) return read_toml_text("OUTBOXD_CONFIG_TOML", text, variables);
  if (!text.empty() && !arguments.has("--config")) {
    throw Problem(code::invalid_field, "Set OUTBOXD_CONFIG or OUTBOXD_CONFIG_TOML, not both");
  }
  load_environment_beside(file);
  return read_toml_file(file, variables);
}

}  // namespace

JsonText gather_settings(const Arguments& arguments, FileVariables& variables) {
  JsonText all = JsonText::trusted("{}");
  for (const Setting& setting : settings) {
    if (!setting.preset.empty()) overlay(all, setting, setting.preset);
  }
  all = merge_patch(all.view(), read_file(arguments, variables).view());
  refuse_unknown_variables(known_variables(variables.used));
  for (const Setting& setting : settings) {
    if (const char* value = std::getenv(variable_of(setting).c_str())) overlay(all, setting, value);
    if (const auto value = arguments.get(flag_of(setting))) overlay(all, setting, *value);
  }
  return all;
}

}  // namespace outboxd
