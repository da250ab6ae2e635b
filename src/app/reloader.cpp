#include "app/reloader.hpp"

#include <algorithm>
#include <set>

#include "api/routes.hpp"
#include "app/private_tmp.hpp"
#include "auth/tokens.hpp"
#include "base/text.hpp"
#include "net/network.hpp"
#include "sources/sources.hpp"

namespace outboxd {
namespace {

constexpr Duration retry_interval = 10s;

/// Adds the dotted names of the settings that differ.
void list_changes(const std::string& name, JsonView before, JsonView after, std::set<std::string>& changes) {
  if (!before.is(JsonType::object) && !after.is(JsonType::object)) {
    if (before.text() != after.text()) changes.insert(name);
    return;
  }
  const auto table = [](JsonView value) { return value.is(JsonType::object) ? value : JsonView::trusted("{}"); };
  std::set<std::string> keys;
  for (const JsonView each : {table(before), table(after)}) {
    for (const auto& [key, value] : each.members()) keys.insert(key.string());
  }
  for (const std::string& key : keys) {
    list_changes(name.empty() ? key : fmt::format("{}.{}", name, key), table(before)[key], table(after)[key], changes);
  }
}

void name_what_needs_a_restart(const Config& at_start, const Config& config) {
  std::vector<std::string_view> applied{"destinations.*", "tokens.*", "log.level",   "alerts.*", "retention.*",
                                        "egress.*",       "backup.*", "scheduled.*", "sources.*"};
  if (at_start.tls && config.tls) applied.emplace_back("tls.*");
  std::set<std::string> changes;
  list_changes("", at_start.given.view(), config.given.view(), changes);
  for (const std::string& name : changes) {
    if (std::ranges::any_of(applied, [&](auto pattern) { return matches_pattern(pattern, name); })) continue;
    log::warn("The setting {} has changed, and needs a restart", name);
  }
}

}  // namespace

Reloader::Reloader(const Arguments& arguments, const Config& at_start, Parts parts)
    : arguments_(arguments), at_start_(at_start), parts_(parts), egress_(JsonText(at_start.given.view()["egress"])) {
  report_certificate();
}

std::optional<std::string> Reloader::reload() {
  const Lock lock(mutex_);
  if (is_stopped_) return "The server is stopping";
  return read_again();
}

void Reloader::add_route(Router& router) {
  router.add({"POST", "/reload", Scope::admin, {}, [this](Call& /*call*/) {
                if (const auto failure = reload()) throw Problem(code::invalid_field, *failure);
                return Reply{.body = "{}"};
              }});
}

void Reloader::stop() {
  const Lock lock(mutex_);
  is_stopped_ = true;
}

std::optional<std::string> Reloader::read_again() {
  retry_at_.reset();
  std::optional<std::string> failure;
  try {
    const Config config = Config::load(arguments_);
    apply(config);
    name_what_needs_a_restart(at_start_, config);
  } catch (const Problem& problem) {
    if (problem.code.status >= 500) retry_at_ = parts_.engine.store().clock().now() + retry_interval;
    failure = problem.what();
  } catch (const std::exception& error) {
    failure = error.what();
  }
  if (failure) failure = "The configuration was not reloaded: " + *failure;
  parts_.engine.alerts().set_condition("reload_failed", failure);
  report_certificate();
  if (failure) {
    log::error("{}", *failure);
  } else {
    log::info("Reloaded the configuration");
  }
  return failure;
}

void Reloader::apply(const Config& config) {
  Engine& engine = parts_.engine;
  // All that the file can get wrong comes out before anything is changed.
  refuse_private_tmp(config);
  const auto destinations = config.read_destinations(engine.destinations().kinds());
  const auto sources = config.read_sources(parts_.api.sources.kinds());
  std::optional<Certificate> certificate;
  if (config.tls) certificate.emplace(*config.tls);
  engine.destinations().check_file(destinations);
  parts_.api.sources.check_file(sources);

  apply_file_events(engine.store(), config.scheduled);
  engine.wake_scheduler();
  parts_.tokens.apply_file(config.tokens);
  // Before the destinations, so that a new one never connects under the old policy.
  apply_egress(config);
  engine.destinations().apply_file(destinations);
  engine.wake_backfills();
  parts_.api.sources.apply_file(sources);
  if (certificate && parts_.certificate != nullptr) parts_.certificate->adopt(*certificate);
  engine.retention().reconfigure(config.engine.retention);
  engine.alerts().reconfigure(config.engine.alerts);
  parts_.api.idempotency_lifetime = config.engine.retention.idempotency_age;
  parts_.backups.reconfigure(config.backup);
  log::configure(config.log_level, at_start_.log_format);
}

void Reloader::apply_egress(const Config& config) {
  const JsonView egress = config.given.view()["egress"];
  if (egress_ && egress_->text() == egress.text()) return;
  egress_.reset();
  parts_.network.set_policy(config.egress);
  parts_.engine.destinations().reconnect_all();
  parts_.api.sources.reconnect_all();
  egress_ = JsonText(egress);
}

void Reloader::run_once() {
  const Lock lock(mutex_);
  if (retry_at_ && parts_.engine.store().clock().now() >= *retry_at_) read_again();
  if (parts_.certificate != nullptr) parts_.certificate->look_for_renewal();
  report_certificate();
}

void Reloader::report_certificate() {
  if (parts_.certificate == nullptr) return;
  Alerts& alerts = parts_.engine.alerts();
  alerts.set_certificate_expiry(parts_.certificate->context().expires_at());
  auto fault = parts_.certificate->fault();
  if (fault) fault = "The old certificate is still served: " + *fault;
  alerts.set_condition("certificate_unusable", fault);
}

}  // namespace outboxd
