#include "sources/sources.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/log.hpp"
#include "base/text.hpp"
#include "collections/followed.hpp"
#include "monitoring/alerts.hpp"
#include "sources/source_limits.hpp"
#include "store/checksums/checked_tables.hpp"
#include "store/store.hpp"
#include "store/tables/sealed_secrets.hpp"

namespace outboxd {
namespace {

const std::string left_the_file = "It was taken out of the configuration file";
constexpr Duration review_interval = 1s;
/// A repair may bring a source back, and rings no bell.
constexpr Duration idle_interval = 10s;

SourceSetup setup_from(const StoredSource& stored, const SourceKinds& kinds, const KeyRing& keys) {
  SourceSetup setup{
      {stored.name, find_source_kind(stored.spec.view(), kinds)}, stored.made, stored.from_file, stored.paused};
  try {
    if (const auto why = stored.spec.view().find("lost")) throw Problem(code::invalid_field, why->string());
    setup.source = Source::read(stored.name, open_secrets(stored, keys).spec.view(), kinds);
  } catch (const Problem& problem) {
    setup.flaw = fmt::format("Its settings cannot be used: {}", problem.what());
  }
  return setup;
}

bool is_same(const SourceSetup& one, const SourceSetup& other) {
  return one.made == other.made && one.from_file == other.from_file && one.paused == other.paused &&
         one.flaw == other.flaw && one.source.spec() == other.source.spec();
}

void refuse_if_from_file(const SourceSetup& setup) {
  if (!setup.from_file) return;
  throw Problem(code::managed_by_file, fmt::format("The source {} is set in the configuration file", setup.source.name),
                "Change it there, and reload the server with SIGHUP.");
}

void refuse_another_kind(const Source& before, const SourceKind* kind) {
  if (before.kind == nullptr || kind == nullptr || kind == before.kind) return;
  throw Problem(code::source_conflict,
                fmt::format("The source {} is of kind {}, and a kind cannot change", before.name, before.kind_name()),
                "Delete it first, or use another name.");
}

void refuse_one_more_than(std::size_t count) {
  if (count < limits::sources_max) return;
  throw Problem(code::too_many_sources, fmt::format("A box has at most {} sources", limits::sources_max));
}

std::map<std::string, Following> following_of(const std::vector<Source>& sources) {
  std::map<std::string, Following> all;
  for (const Source& source : sources) {
    if (auto following = source.kind->following(source.fields.view())) all[source.name] = std::move(*following);
  }
  return all;
}

void add_alerts(std::vector<Alert>& alerts, const SourceStatus& status, const BoxClock::Reading& time,
                Duration failing_for) {
  const std::string about = "source:" + status.name();
  if (status.dropped > 0) {
    alerts.push_back({"source_dropped", about,
                      fmt::format("{} has dropped {} that it could neither store nor keep", status.name(),
                                  counted(status.dropped, "message"))});
  }
  if (status.state == "paused") return;
  for (const auto& [name, detail] : status.tally.alerts) alerts.push_back({name, about, detail});
  const auto& since = status.tally.failing_since;
  if (status.failed > 0 || (since && time.age(time.instant_of(*since)) >= failing_for)) {
    alerts.push_back({"source_failing", about, fmt::format("{} is failing: {}", status.name(), status.reason.value())});
  }
}

}  // namespace

Sources::Sources(Store& store, Random& random, SourceKinds kinds, Alerts& alerts, Arrivals::Withdraw withdraw)
    : store_(store), random_(random), kinds_(std::move(kinds)), alerts_(alerts), withdraw_(std::move(withdraw)) {
  {
    const Lock lock(changing_);
    followed_ = load_sources(*store.readers().for_worker());
    for (const StoredSource& each : followed_) run(nullptr, setup_from(each, kinds_, store.keys()));
  }
  review();
}

void Sources::start() {
  const Lock lock(changing_);
  is_started_ = true;
  for (const auto& [name, running] : all()) running->start();
  worker_.emplace("sources", bell_, [this] { return keep_house(); });
}

void Sources::stop() {
  // Outside the lock, which it takes.
  worker_.reset();
  const Lock lock(changing_);
  is_started_ = false;
  for (const auto& [name, running] : all()) running->end_steps();
}

Duration Sources::keep_house() {
  const bool has_sources = !review().empty();
  follow_repairs();
  return std::min(sweep_.run_once(), has_sources ? review_interval : idle_interval);
}

void Sources::follow_repairs() {
  const Lock lock(changing_);
  std::vector<StoredSource> stored;
  {
    const auto database = store_.readers().for_worker();
    stored = load_sources(*database);
    if (stored == followed_ && stored.size() == all().size()) return;
    // Until the repair, what runs is better than what is stored.
    require_whole(*database, "sources");
    if (stored != load_sources(*database)) return;
  }
  for (const auto& [name, running] : all()) {
    if (std::ranges::count(stored, name, &StoredSource::name) > 0) continue;
    running->end_steps();
    log::error("The source {} was lost to damage", name);
    const Lock listing(mutex_);
    running_.erase(name);
  }
  for (const StoredSource& each : stored) {
    const Running before = find(each.name);
    if (before && std::ranges::count(followed_, each) > 0) continue;
    SourceSetup setup = setup_from(each, kinds_, store_.keys());
    if (before && is_same(before->setup(), setup)) continue;
    if (before) before->end_steps();
    log::warn("The source {} now runs as the repair has left it", each.name);
    run(before, std::move(setup));
  }
  followed_ = std::move(stored);
}

bool Sources::put(const std::string& name, JsonView spec, const Precondition& expected,
                  std::optional<std::int64_t> at_most) {
  check_name("source", name);
  const Lock lock(changing_);
  const Running before = find(name);
  if (expected) expected(before ? &before->setup() : nullptr);
  SourceSetup setup = before ? before->setup() : SourceSetup();
  refuse_if_from_file(setup);
  refuse_another_kind(setup.source, find_source_kind(spec, kinds_));
  setup.source = Source::read(name, spec, kinds_, setup.source.fields.view());
  save(before, std::move(setup), at_most);
  log::info("The source {} is {}", name, before ? "replaced" : "created");
  return !before;
}

void Sources::remove(const std::string& name, std::optional<std::int64_t> at_most, const Precondition& expected) {
  const Lock lock(changing_);
  const Running before = named(name);
  if (expected) expected(&before->setup());
  refuse_if_from_file(before->setup());
  between_steps(before, [&](Transaction& transaction) {
    const std::int64_t failed = discard_failed(transaction.database(), name, {});
    if (at_most && failed > *at_most) {
      throw Problem(code::source_conflict,
                    fmt::format("The source {} was not deleted: it has {}, which is more than {}", name,
                                counted(failed, "failed message"), *at_most),
                    "Raise at_most, or leave it out to give up whatever there is.");
    }
    set_followed(transaction, name, {});
    delete_source(transaction.database(), name);
  });
  {
    const Lock listing(mutex_);
    running_.erase(name);
  }
  bell_.ring();
  log::info("The source {} is deleted", name);
}

void Sources::set_paused(const std::string& name, bool paused, const Precondition& expected) {
  const Lock lock(changing_);
  const Running before = named(name);
  if (expected) expected(&before->setup());
  if (paused != before->setup().paused.empty()) return;
  save_standing(before, paused ? "It was paused by request" : "", before->setup().from_file);
  log::info("The source {} is {}", name, paused ? "paused" : "resumed");
}

void Sources::check_file(const std::vector<Source>& wanted) const {
  std::size_t count = all().size();
  std::vector<Source> changed;
  for (const Source& source : wanted) {
    const Running before = find(source.name);
    if (!before || before->setup().source.spec() != source.spec()) changed.push_back(source);
    before ? refuse_another_kind(before->setup().source, source.kind) : refuse_one_more_than(count++);
  }
  if (!changed.empty()) check_following(*store_.readers().for_api(), following_of(changed));
}

// Where nothing has changed it writes nothing, so a box can start on a full disk.
void Sources::apply_file(const std::vector<Source>& wanted) {
  const Lock lock(changing_);
  check_file(wanted);
  for (const auto& [name, running] : all()) {
    if (!running->setup().from_file || std::ranges::count(wanted, name, &Source::name) > 0) continue;
    log::warn("The source {} is paused. {}", name, left_the_file);
    save_standing(running, left_the_file, false);
  }
  let_go_for(wanted);
  for (const Source& source : wanted) {
    const Running before = find(source.name);
    SourceSetup setup = before ? before->setup() : SourceSetup();
    if (setup.from_file && setup.source.spec() == source.spec()) continue;
    setup.source = source;
    setup.from_file = true;
    if (setup.paused == left_the_file) setup.paused.clear();
    try {
      save(before, std::move(setup));
    } catch (const Problem& problem) {
      throw problem.within("Configuration: sources." + source.name);
    }
  }
}

void Sources::let_go_for(const std::vector<Source>& wanted) {
  for (const auto& each : following_of(wanted)) {
    const auto followed = followed_collections(*store_.readers().for_api());
    const std::string& name = each.first;
    std::vector<std::string> kept;
    bool gives_up = false;
    for (const auto& [collection, follower] : followed) {
      if (follower != name) continue;
      const bool keeps = std::ranges::count(each.second.collections, collection) > 0;
      if (keeps) kept.push_back(collection);
      gives_up = gives_up || !keeps;
    }
    if (gives_up) between_steps(find(name), [&](Transaction& transaction) { set_followed(transaction, name, kept); });
  }
}

void Sources::reconnect_all() {
  const Lock lock(changing_);
  for (const auto& [name, running] : all()) {
    running->end_steps();
    run(running, running->setup());
  }
}

Retried Sources::retry(const std::string& name, const FailedChoice& choice, const Precondition& expected) {
  const Lock lock(changing_);
  const Running running = named(name);
  if (expected) expected(&running->setup());
  const auto inlet = running->inlet();
  if (!inlet) {
    throw Problem(code::source_conflict, fmt::format("The source {} cannot run", name), "Its status says why.");
  }
  const std::vector<std::int64_t> ids = choose_failed(*store_.readers().for_api(), name, choice);
  return retry_failed(store_, *inlet, *running->arrivals(), ids);
}

std::int64_t Sources::discard(const std::string& name, const FailedChoice& choice, const Precondition& expected) {
  const Lock lock(changing_);
  const Running running = named(name);
  if (expected) expected(&running->setup());
  std::int64_t count = 0;
  store_.writer().write(
      [&](Transaction& transaction) { count = discard_failed(transaction.database(), name, choice); });
  return count;
}

Reply Sources::answer(const std::string& name, Request& request) const {
  const Running running = find(name);
  if (running && running->setup().source.kind != nullptr && running->setup().source.kind->has_inbox()) {
    const auto inlet = running->inlet();
    if (inlet && running->setup().paused.empty()) return inlet->answer(request).value();
    throw Problem(code::overloaded, "This inbox is closed for now", "Try again later.");
  }
  throw Problem(code::not_found, "There is no inbox " + quote(name));
}

std::vector<SourceStatus> Sources::review() {
  const Lock lock(reviewing_);
  const auto sources = all();
  try {
    if (!sources.empty()) failed_ = count_failed(*store_.readers().for_api());
  } catch (const Problem&) {
    // The status must still be able to tell of the damage.
    if (store_.damage_signs().describe().empty()) throw;
  }
  const BoxClock::Reading time = store_.clock().read();
  std::vector<SourceStatus> statuses;
  std::vector<Alert> alerts;
  for (const auto& [name, running] : sources) {
    add_alerts(alerts, statuses.emplace_back(running->status(failed_[name])), time, alerts_.settings().failing_for);
  }
  alerts_.set_conditions("sources", std::move(alerts));
  return statuses;
}

std::vector<SourceSetup> Sources::list() const {
  std::vector<SourceSetup> setups;
  for (const auto& [name, running] : all()) {
    if (running->setup().flaw.empty()) setups.push_back(running->setup());
  }
  return setups;
}

std::map<std::string, Sources::Running> Sources::all() const {
  const Lock lock(mutex_);
  return running_;
}

Sources::Running Sources::find(const std::string& name) const {
  const Lock lock(mutex_);
  const auto found = running_.find(name);
  return found == running_.end() ? nullptr : found->second;
}

Sources::Running Sources::named(const std::string& name) const {
  Running running = find(name);
  if (!running) throw no_such_source(name);
  return running;
}

void Sources::between_steps(const Running& before, const Writer::Work& work) {
  if (before) before->end_steps();
  try {
    store_.writer().write(work);
  } catch (const std::exception&) {
    if (before) run(before, before->setup());
    throw;
  }
}

void Sources::save(const Running& before, SourceSetup setup, std::optional<std::int64_t> at_most) {
  const Source& source = setup.source;
  setup.flaw.clear();
  if (!before) {
    refuse_one_more_than(all().size());
    setup.made = static_cast<std::int64_t>(random_.next());
  }
  const StoredSource stored =
      seal_secrets(StoredSource{source.name, setup.made, source.spec(), setup.from_file, setup.paused}, store_.keys());
  between_steps(before, [&](Transaction& transaction) {
    save_source(transaction.database(), stored);
    auto following = source.kind->following(source.fields.view());
    if (!following) return;
    following->at_most = at_most.value_or(following->at_most);
    check_following(transaction.database(), {{source.name, *following}});
    set_followed(transaction, source.name, following->collections);
  });
  run(before, std::move(setup));
}

void Sources::save_standing(const Running& before, std::string paused, bool from_file) {
  SourceSetup setup = before->setup();
  setup.paused = std::move(paused);
  setup.from_file = from_file;
  between_steps(before, [&](Transaction& transaction) {
    save_source_standing(transaction.database(), setup.source.name, setup.paused, from_file);
  });
  run(before, std::move(setup));
}

void Sources::run(const Running& before, SourceSetup setup) {
  const std::string name = setup.source.name;
  auto arrivals = before ? before->arrivals() : std::make_shared<Arrivals>(name, store_, withdraw_);
  const auto running = std::make_shared<RunningSource>(std::move(setup), std::move(arrivals), store_, random_);
  if (is_started_) running->start();
  const Lock lock(mutex_);
  running_[name] = running;
  bell_.ring();
}

Problem no_such_source(std::string_view name) {
  return {code::not_found, "There is no source " + quote(name), "GET /v1/sources lists them."};
}

}  // namespace outboxd
