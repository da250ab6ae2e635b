#include "app/config.hpp"

#include <algorithm>
#include <array>
#include <functional>

#include "app/settings.hpp"
#include "auth/cors.hpp"
#include "auth/tokens.hpp"
#include "base/local_path.hpp"
#include "base/text.hpp"
#include "model/limits.hpp"
#include "net/url.hpp"

namespace outboxd {
namespace {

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
    if (!range) {
      throw fields.invalid(name, "holds " + quote(text) + ", which is not an address or a range such as 10.0.0.0/8");
    }
    ranges.push_back(*range);
  }
  return ranges;
}

void read_access(Config& config, Fields& fields) {
  const auto listen = Endpoint::parse(fields.required_string("listen"));
  if (!listen) throw fields.invalid("listen", "must be HOST:PORT, such as 127.0.0.1:8470");
  config.listen = *listen;
  const bool loopback = is_loopback_host(listen->host);
  const std::string auth(fields.choice("auth", {"none", "token", "proxy"}).value_or(loopback ? "none" : "token"));
  if (auth != "none") config.auth = auth == "token" ? Auth::token : Auth::proxy;
  if (!loopback && config.auth != Auth::token) {
    throw fields.invalid("auth",
                         "can be " + auth + " only on a loopback address; use token to listen on " + listen->text());
  }
  read_table(fields, "inbox", [&](Fields& table) {
    const auto text = table.string("listen");
    config.inbox_listen = text ? Endpoint::parse(*text) : std::nullopt;
    if (text && !config.inbox_listen) throw table.invalid("listen", "must be HOST:PORT, such as 0.0.0.0:8472");
  });
  read_table(fields, "tls", [&](Fields& table) {
    const auto certificate = table.string("certificate");
    const auto key = table.string("key");
    if (certificate && !key) throw table.invalid("key", "must be set together with tls.certificate");
    if (key && !certificate) throw table.invalid("certificate", "must be set together with tls.key");
    if (certificate && key) config.tls = {*certificate, *key};
  });
}

/// Reads each table under `[name]`.
template <typename Read>
void read_each(Fields& fields, std::string_view name, Read read) {
  for (const auto& [key, table] : fields.object(name).value_or(JsonView::trusted("{}")).members()) {
    try {
      read(key.string(), table);
    } catch (const Problem& problem) {
      throw problem.within(fmt::format("{}.{}", name, printable(key.string())));
    }
  }
}

template <typename Item, typename ItsKinds>
std::vector<Item> read_all_of(std::string_view table_name, JsonView table, const ItsKinds& kinds) {
  std::vector<Item> items;
  for (const auto& [name, spec] : table.members()) {
    try {
      items.push_back(Item::read(name.string(), spec, kinds));
    } catch (const Problem& problem) {
      throw problem.within(fmt::format("Configuration: {}.{}", table_name, name.string()));
    }
  }
  return items;
}

void read_callers(Config& config, Fields& fields) {
  read_table(fields, "cors", [&](Fields& table) { config.origins = Origins::read(table); });
  read_each(fields, "tokens", [&](const std::string& name, JsonView json) {
    Fields table(json);
    StoredToken token = read_file_token(name, table);
    if (std::ranges::count(config.tokens, token.digest, &StoredToken::digest) > 0)
      throw table.invalid("digest", "is another token's too");
    config.tokens.push_back(std::move(token));
  });
}

void read_collections(Config& config, Fields& fields) {
  read_table(fields, "queries", [&](Fields& table) { config.query_time_limit = table.duration("time_limit").value(); });
  read_each(fields, "collections", [&](const std::string& name, JsonView json) {
    check_collection(name);
    // TOML has no null and rounds decimals, so a schema may be given as JSON in a string.
    JsonWriter settings;
    settings.begin_object();
    for (const auto& [key, value] : json.members()) {
      const bool is_text = key.string() == "schema" && value.is(JsonType::string);
      settings.key(key).value(is_text ? JsonText::parse(value.string()) : JsonText(value));
    }
    config.collections[name] =
        CollectionSettings::read(json.is(JsonType::object) ? settings.end_object().take_json().view() : json);
  });
}

void read_box(Config& config, Fields& fields) {
  config.store.folder.path = fields.required_string("data_dir");
  if (config.store.folder.path.empty()) throw fields.invalid("data_dir", "must not be empty");
  // Data that is there already stays in use, whatever its folder is called.
  if (const auto why = why_not_a_local_path(config.store.folder.path);
      why && !path_exists(config.store.folder.database())) {
    throw fields.invalid("data_dir", *why);
  }
  config.store.source = fields.line("name").value_or("");
  if (config.store.source.size() > limits::source_bytes_max) {
    throw fields.invalid("name", fmt::format("must be at most {} bytes", limits::source_bytes_max));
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
    const std::int64_t bytes = config.store.page_bytes = table.size("page_size").value();
    if (bytes != small_page_bytes && bytes != large_page_bytes)
      throw table.invalid("page_size", "must be 1KiB or 4KiB");
  });
  read_table(fields, "clock", [&](Fields& table) { config.store.clock.settle = table.duration("settle").value(); });
  read_table(fields, "encryption", [&](Fields& table) {
    const auto file = table.line("key_file");
    if (file && file->empty()) throw table.invalid("key_file", "must not be empty");
    config.key_file = file.value_or("");
  });
  read_table(fields, "replica", [&](Fields& table) { config.replica = ReplicaSettings::read(table); });
  read_table(fields, "backup", [&](Fields& table) {
    config.backup = {table.duration("every"), table.integer("keep", 1, 10'000).value(),
                     table.string("folder").value_or("")};
    if (const auto why = why_not_a_local_path(config.backup.folder)) throw table.invalid("folder", *why);
  });
}

std::optional<Zone> read_time_zone(Fields& fields) {
  const auto name = fields.string("time_zone");
  if (!name) return Zone::of_system();
  auto zone = Zone::named(*name);
  if (!zone) throw fields.invalid("time_zone", why_no_zone(*name));
  return zone;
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
  read_table(fields, "scrub", [&](Fields& table) { engine.scrub_every = table.duration("every").value(); });
  read_table(fields, "alerts", [&](Fields& table) {
    engine.alerts = {table.integer("backlog_events", 0, count_max).value(),
                     table.duration("backlog_age").value(),
                     table.duration("failing_for", 0s).value(),
                     table.integer("dead_letters", 1, count_max).value(),
                     table.size("disk_low").value(),
                     table.duration("quiet", 0s).value(),
                     table.duration("peer_silent", 1s).value()};
  });
}

Config read_config(const Arguments& arguments, const std::function<bool(std::string_view)>& is_needed) {
  FileVariables variables;
  const JsonText all = gather_settings(arguments, variables);
  for (const auto& [key, problem] : variables.unset) {
    if (is_needed(key)) throw Problem(problem);
  }
  try {
    Config config;
    config.given = all;
    config.unset = variables.unset;
    Fields fields(all.view());
    config.time_zone = read_time_zone(fields);
    read_access(config, fields);
    read_callers(config, fields);
    read_collections(config, fields);
    read_each(fields, "scheduled",
              [&](const std::string& key, JsonView table) { config.scheduled.push_back(read_file_event(key, table)); });
    read_box(config, fields);
    read_engine(config.engine, fields);
    config.destinations = JsonText(fields.object("destinations").value_or(JsonView::trusted("{}")));
    config.sources = JsonText(fields.object("sources").value_or(JsonView::trusted("{}")));
    fields.refuse_unknown();
    return config;
  } catch (const Problem& problem) {
    throw problem.within("Configuration");
  }
}

}  // namespace

void Config::demand(const std::string& key) const {
  if (unset.contains(key)) throw Problem(unset.at(key));
}

Config Config::load(const Arguments& arguments) {
  return read_config(arguments, [](std::string_view /*key*/) { return true; });
}

Config Config::load_for_data(const Arguments& arguments, std::string_view also) {
  return read_config(arguments, [also](std::string_view key) {
    constexpr auto needed =
        std::to_array<std::string_view>({"data_dir", "name", "disk", "clock", "encryption", "egress"});
    return key == also || std::ranges::count(needed, key) > 0;
  });
}

std::vector<Destination> Config::read_destinations(const Kinds& kinds) const {
  demand("destinations");
  return read_all_of<Destination>("destinations", destinations.view(), kinds);
}

std::vector<Source> Config::read_sources(const SourceKinds& kinds) const {
  demand("sources");
  return read_all_of<Source>("sources", sources.view(), kinds);
}

}  // namespace outboxd
