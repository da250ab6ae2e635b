#include "app/config.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "app/toml_file.hpp"
#include "base/text.hpp"
#include "net/url.hpp"

namespace outboxd {
namespace {

constexpr auto settings = std::to_array<Setting>({
    {"data_dir", "string", "./outboxd-data"},
    {"listen", "string", "127.0.0.1:8470"},
    {"auth", "string", ""},
    {"tls.certificate", "string", ""},
    {"tls.key", "string", ""},
    {"name", "string", ""},
    {"log.level", "string", "info"},
    {"log.format", "string", "text"},
    {"dispatch.mode", "string", "parallel"},
    {"egress.allow", "list", ""},
    {"egress.deny", "list", ""},
    {"retention.events_age", "duration", "7d"},
    {"retention.events_size", "size", "1GiB"},
    {"retention.idempotency_age", "duration", "24h"},
    {"disk.floor", "size", "64MiB"},
    {"disk.ballast", "size", "32MiB"},
    {"backup.every", "duration", ""},
    {"backup.keep", "integer", "7"},
    {"backup.folder", "string", ""},
    {"alerts.backlog_events", "integer", "1000"},
    {"alerts.backlog_age", "duration", "5m"},
    {"alerts.failing_for", "duration", "0s"},
    {"alerts.dead_letters", "integer", "1"},
    {"alerts.disk_low", "size", "256MiB"},
    {"alerts.quiet", "duration", "5m"},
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

void refuse_unknown_variables(std::set<std::string> known) {
  known.insert({"OUTBOXD_CONFIG", "OUTBOXD_URL", "OUTBOXD_TOKEN", "OUTBOXD_CA_FILE"});
  for (const Setting& setting : settings) known.insert(variable_of(setting));
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string name(split(*entry, '=').front());
    if (name.starts_with(variable_prefix) && !known.contains(name)) {
      throw Problem(code::unknown_field, "The variable " + name + " is not a known setting");
    }
  }
}

JsonText gather(const Arguments& arguments) {
  JsonText all = JsonText::trusted("{}");
  for (const Setting& setting : settings) {
    if (!setting.preset.empty()) overlay(all, setting, setting.preset);
  }
  std::set<std::string> variables_in_file;
  const char* from_variable = std::getenv("OUTBOXD_CONFIG");
  const std::string file = arguments.get("--config").value_or(from_variable == nullptr ? "" : from_variable);
  if (!file.empty()) all = merge_patch(all.view(), read_toml_file(file, variables_in_file).view());
  refuse_unknown_variables(std::move(variables_in_file));
  for (const Setting& setting : settings) {
    if (const char* value = std::getenv(variable_of(setting).c_str())) overlay(all, setting, value);
    if (const auto value = arguments.get(flag_of(setting))) overlay(all, setting, *value);
  }
  return all;
}

/// Reads one table, and refuses what `read` did not ask for.
template <typename Read>
void read_table(Fields& parent, std::string_view name, Read read) {
  Fields table = parent.nested(name);
  read(table);
  table.refuse_unknown();
}

std::vector<IpRange> read_ranges(Fields& fields, std::string_view name) {
  std::vector<IpRange> ranges;
  for (const std::string& text : fields.strings(name).value_or(std::vector<std::string>())) {
    const auto range = IpRange::parse(text);
    if (!range)
      throw fields.invalid(name, "holds " + quote(text) + ", which is not an address or a range such as 10.0.0.0/8");
    ranges.push_back(*range);
  }
  return ranges;
}

void read_access(Config& config, Fields& fields) {
  const auto listen = Endpoint::parse(fields.required_string("listen"));
  if (!listen) throw fields.invalid("listen", "must be HOST:PORT, such as 127.0.0.1:8470");
  config.listen = *listen;
  const bool loopback = is_loopback_host(listen->host);
  config.needs_token = fields.choice("auth", {"none", "token"}).value_or(loopback ? "none" : "token") == "token";
  if (!loopback && !config.needs_token) {
    throw fields.invalid("auth", "can be none only on a loopback address; use token to listen on " + listen->text());
  }
  read_table(fields, "tls", [&](Fields& table) {
    const auto certificate = table.string("certificate");
    const auto key = table.string("key");
    if (certificate && !key) throw table.invalid("key", "must be set together with tls.certificate");
    if (key && !certificate) throw table.invalid("certificate", "must be set together with tls.key");
    if (certificate && key) config.tls = {*certificate, *key};
  });
}

void read_box(Config& config, Fields& fields) {
  config.store.folder.path = fields.required_string("data_dir");
  if (config.store.folder.path.empty()) throw fields.invalid("data_dir", "must not be empty");
  config.store.source = fields.string("name").value_or("");
  if (config.store.source.size() > 128 || has_control_character(config.store.source)) {
    throw fields.invalid("name", "must be at most 128 bytes with no control characters");
  }
  read_table(fields, "log", [&](Fields& table) {
    const std::initializer_list<std::string_view> levels{"debug", "info", "warn", "error"};
    config.log_level =
        static_cast<log::Level>(std::ranges::find(levels, table.choice("level", levels).value()) - levels.begin());
    config.log_format = table.choice("format", {"text", "json"}) == "json" ? log::Format::json : log::Format::text;
  });
  read_table(fields, "egress", [&](Fields& table) {
    config.egress = {read_ranges(table, "allow"), read_ranges(table, "deny")};
  });
  read_table(fields, "disk", [&](Fields& table) {
    config.store.disk = {table.size("floor").value(), table.size("ballast").value()};
  });
  read_table(fields, "backup", [&](Fields& table) {
    config.backup = {table.duration("every"), table.integer("keep", 1, 10'000).value(),
                     table.string("folder").value_or("")};
  });
}

void read_engine(EngineSettings& engine, Fields& fields) {
  constexpr std::int64_t count_max = 1'000'000'000;
  read_table(fields, "dispatch", [&](Fields& table) {
    engine.dispatch.sequential = table.choice("mode", {"parallel", "sequential"}) == "sequential";
  });
  read_table(fields, "retention", [&](Fields& table) {
    engine.retention = {table.duration("events_age").value(), table.size("events_size").value(),
                        table.duration("idempotency_age").value()};
  });
  read_table(fields, "alerts", [&](Fields& table) {
    engine.alerts = {table.integer("backlog_events", 0, count_max).value(),
                     table.duration("backlog_age").value(),
                     table.duration("failing_for", 0s).value(),
                     table.integer("dead_letters", 1, count_max).value(),
                     table.size("disk_low").value(),
                     table.duration("quiet", 0s).value()};
  });
}

}  // namespace

std::span<const Setting> all_settings() { return settings; }

Config Config::load(const Arguments& arguments) {
  const JsonText all = gather(arguments);
  try {
    Config config;
    Fields fields(all.view());
    read_access(config, fields);
    read_box(config, fields);
    read_engine(config.engine, fields);
    config.destinations = JsonText(fields.object("destinations").value_or(JsonView::trusted("{}")));
    fields.refuse_unknown();
    return config;
  } catch (const Problem& problem) {
    throw problem.within("Configuration");
  }
}

std::vector<Destination> Config::read_destinations(const Kinds& kinds) const {
  std::vector<Destination> result;
  for (const auto& [name, spec] : destinations.view().members()) {
    try {
      result.push_back(Destination::read(name.string(), spec, kinds));
    } catch (const Problem& problem) {
      throw problem.within("Configuration: destinations." + name.string());
    }
  }
  return result;
}

std::vector<Option> folder_options() {
  return {{"--data-dir", "DIR", "The data folder (./outboxd-data)"},
          {"--config", "FILE", "A TOML file of settings and destinations"}};
}

}  // namespace outboxd
