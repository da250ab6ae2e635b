#include "collections/collections.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/log.hpp"
#include "base/text.hpp"
#include "collections/index_build.hpp"
#include "collections/index_entries.hpp"
#include "collections/sequence.hpp"
#include "model/limits.hpp"
#include "store/store.hpp"

namespace outboxd {
namespace {

constexpr Duration pause_max = 50ms;
/// A repair may leave indexes to build, and rings no bell.
constexpr Duration idle_interval = 10s;
/// After so many steps in which nobody else wrote, a job takes large ones again.
constexpr int lone_steps_max = 200;
constexpr std::size_t examples_max = 5;

void refuse_if_from_file(const CollectionRules& rules) {
  if (!rules.from_file) return;
  throw Problem(code::managed_by_file, fmt::format("The collection {} is set in the configuration file", rules.name),
                "Change it there.");
}

Problem has_duplicates(const std::string& name, const SortTerms& terms,
                       const std::vector<std::pair<std::string, std::string>>& duplicates) {
  std::string examples;
  for (const auto& [first, second] : std::span(duplicates).first(std::min(duplicates.size(), examples_max))) {
    examples += fmt::format("{0}{1}/{2} and {1}/{3}", examples.empty() ? "" : "; ", name, first, second);
  }
  Problem problem(
      code::not_unique,
      fmt::format("{} cannot be unique, since records have the same: {}", printable(to_json(terms).text()), examples),
      "Change or delete one of each pair, and declare it again. There may be more.");
  problem.field = "unique";
  return problem;
}

bool is_on_trial(const CollectionRules& rules, const RecordIndex& index) {
  const auto found = std::ranges::find(rules.indexes, index.id, &RecordIndex::id);
  return found != rules.indexes.end() && found->state == IndexState::trial;
}

}  // namespace

Collections::Collections(Store& store) : store_(store) {}
Collections::~Collections() = default;

void Collections::start() {
  worker_.emplace("indexes", bell_, [this] { return step(); });
}

void Collections::stop() {
  stopping_ = true;
  worker_.reset();
  build_.reset();
}

std::shared_ptr<const Catalog> Collections::catalog() { return Catalog::of(*store_.readers().for_api()); }

bool Collections::put(const std::string& name, const CollectionSettings& settings, const Precondition& precondition) {
  const Lock lock(changing_);
  const auto before = catalog();
  refuse_if_from_file(before->rules(name));
  precondition(before->rules(name).is_declared);
  declare(name, settings, false);
  return !before->rules(name).is_declared;
}

void Collections::remove(const std::string& name, const Precondition& precondition) {
  const Lock lock(changing_);
  const auto before = catalog();
  if (!before->rules(name).is_declared) throw Problem(code::not_found, "The collection " + name + " has no settings");
  refuse_if_from_file(before->rules(name));
  precondition(before->rules(name).is_declared);
  store_.writer().write([&](Transaction& transaction) { save_collection(transaction, name, nullptr, false); });
  log::info("Removed the settings of the collection {}", name);
  bell_.ring();
}

void Collections::apply_file(const FileCollections& wanted) {
  const Lock lock(changing_);
  const auto before = catalog();
  for (const auto& [name, settings] : wanted) {
    const CollectionRules& rules = before->rules(name);
    if (rules.from_file && !rules.flaw && rules.settings.to_json() == settings.to_json()) continue;
    try {
      declare(name, settings, true);
    } catch (const Problem& problem) {
      throw problem.within("Configuration: collections." + name);
    }
  }
  for (const auto& [name, rules] : before->all()) {
    if (!rules.from_file || wanted.contains(name)) continue;
    log::warn(
        "The collection {} was taken out of the configuration file, and keeps its settings until they are deleted",
        name);
    declare(name, rules.settings, false);
  }
}

void Collections::set_next_id(const std::string& name, std::int64_t number) {
  store_.writer().write([&](Transaction& transaction) {
    if (!Catalog::of(transaction.database())->rules(name).settings.has_sequence) {
      throw Problem(code::not_found, "The collection " + name + " has no sequence", R"(Set "ids":"sequence" first.)");
    }
    set_next_in_sequence(transaction, name, number);
  });
  log::info("The sequence of {} goes on at {}", name, number);
}

void Collections::declare(const std::string& name, const CollectionSettings& settings, bool from_file) {
  drop_trials();
  const auto before = catalog();
  const CollectionRules& rules = before->rules(name);
  if (!rules.is_declared && before->all().size() >= limits::collections_max) {
    throw Problem(code::too_many_collections,
                  fmt::format("At most {} collections can have settings", limits::collections_max));
  }
  try {
    for (const SortTerms& terms : settings.unique) {
      if (std::ranges::none_of(rules.indexes, [&](const auto& index) { return index.is(terms, true); }))
        try_unique(name, terms);
    }
    store_.writer().write([&](Transaction& transaction) { save_collection(transaction, name, &settings, from_file); });
  } catch (const Problem&) {
    bell_.ring();
    drop_trials();
    throw;
  }
  log::info("Saved the settings of the collection {}", name);
  bell_.ring();
}

void Collections::try_unique(const std::string& name, const SortTerms& terms) {
  RecordIndex index;
  store_.writer().write([&](Transaction& transaction) { index = add_index(transaction, name, terms, true); });
  const auto check_stopping = [this] {
    if (stopping_) throw Problem(code::overloaded, "The server is stopping", "Send the settings again.");
  };
  for (std::unique_ptr<IndexBuild> build; const auto pause = advance(build, name, index); check_stopping()) {
    std::this_thread::sleep_for(*pause);
    if (!build && !is_on_trial(catalog()->rules(name), index)) {
      throw Problem(code::overloaded, "A repair has ended the check for duplicates", "Send the settings again.");
    }
  }
  const auto duplicates = find_duplicates(store_, name, index, examples_max, check_stopping);
  if (!duplicates.empty()) throw has_duplicates(name, terms, duplicates);
}

void Collections::drop_trials() {
  const auto now = catalog();
  for (const auto& [name, rules] : now->all()) {
    for (const RecordIndex& index : rules.indexes) {
      if (index.state != IndexState::trial) continue;
      store_.writer().write(
          [&](Transaction& transaction) { set_index_state(transaction, index.id, IndexState::dropped); });
    }
  }
}

Duration Collections::step() {
  // A trial that nobody is running was cut short by a kill or a full disk.
  bool is_changing = true;
  if (changing_.try_lock()) {
    is_changing = false;
    try {
      drop_trials();
    } catch (...) {
      changing_.unlock();
      throw;
    }
    changing_.unlock();
  }
  if (const auto dropped = find_dropped_index(*store_.readers().for_worker())) {
    if (build_ && build_->index_id() == *dropped) build_.reset();
    return write_politely([&](Transaction& transaction) { clear_some(transaction, *dropped); }, false);
  }
  const auto now = Catalog::of(*store_.readers().for_worker());
  for (const auto& [name, rules] : now->all()) {
    const auto index = std::ranges::find(rules.indexes, IndexState::building, &RecordIndex::state);
    if (index == rules.indexes.end()) continue;
    if (store_.disk().make_room()) return 1s;
    return advance(build_, name, *index).value_or(0ms);
  }
  build_.reset();
  has_company_ = false;
  last_seq_ = Seq{};
  return is_changing ? Duration(1s) : idle_interval;
}

std::optional<Duration> Collections::advance(std::unique_ptr<IndexBuild>& build, const std::string& name,
                                             const RecordIndex& index) {
  // It is put back only if the step succeeds.
  auto running = std::move(build);
  if (!running || running->index_id() != index.id) running = std::make_unique<IndexBuild>(store_, name, index);
  const bool yields = has_company_ || (last_seq_ != Seq{} && last_seq_ != store_.writer().last_seq());
  Duration pause{};
  const auto outcome = running->step([&](const auto& work) { pause = write_politely(work, true); }, yields);
  if (outcome == IndexBuild::Outcome::done) return std::nullopt;
  if (outcome == IndexBuild::Outcome::goes_on) build = std::move(running);
  return pause;
}

Duration Collections::write_politely(const std::function<void(Transaction&)>& work, bool adds_data) {
  const auto start = std::chrono::steady_clock::now();
  // What was written before the job began is no company.
  Seq unknown{};
  last_seq_.compare_exchange_strong(unknown, store_.writer().last_seq());
  store_.writer().write(work, {.adds_data = adds_data, .weight = 128});
  const Seq now = store_.writer().last_seq();
  if (last_seq_.exchange(now) == now) {
    if (++lone_steps_ >= lone_steps_max) has_company_ = false;
    return 0ms;
  }
  has_company_ = true;
  lone_steps_ = 0;
  return std::min(std::chrono::ceil<Duration>(std::chrono::steady_clock::now() - start), pause_max);
}

}  // namespace outboxd
