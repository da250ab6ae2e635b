#include "collections/queries/queries.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "store/store.hpp"

namespace outboxd {
namespace {

constexpr int short_turns_max = 24;
constexpr std::int64_t log_bytes_max = 32 * mib;

std::string advice_for(const RecordQuery& query, const CollectionRules& rules, const SortTerms& best) {
  if (best.empty()) {
    return "No index can serve these conditions. Add one of equality or range on an indexed field, such as "
           R"(["@created_at"], or raise queries.time_limit.)";
  }
  const auto declared = std::ranges::find(rules.indexes, with_id(best), &RecordIndex::columns);
  if (declared == rules.indexes.end()) {
    return fmt::format("Add {} to \"indexes\" with PUT /v1/collections/{}.", printable(to_json(best).text()),
                       query.collection);
  }
  return declared->state == IndexState::ready ? "Ask for fewer records at once, or raise queries.time_limit."
                                              : "That index is still being built. Ask again once it is ready.";
}

Problem too_slow(const RecordQuery& query, const CollectionRules& rules, Duration limit) {
  const SortTerms best = best_index_for(query);
  return {code::query_too_slow,
          fmt::format("The query took more than {}{}", format_duration(limit),
                      best.empty() ? "" : ". The index for it is " + printable(to_json(best).text())),
          advice_for(query, rules, best)};
}

}  // namespace

std::size_t Queries::run(const RecordQuery& query, Purpose purpose, const Start& start) {
  if (const auto ended = attempt(query, purpose, start, false)) return *ended;
  const auto turn = wait_for_turn();
  let_log_start_over();
  return attempt(query, purpose, start, true).value();
}

std::optional<std::size_t> Queries::attempt(const RecordQuery& query, Purpose purpose, const Start& start,
                                            bool may_be_long) {
  auto database = store_.readers().for_api();
  database->run("BEGIN");
  const Duration limit = time_limit_;
  const Instant deadline = store_.clock().now() + limit;
  const auto catalog = Catalog::of(*database);
  const CollectionRules& rules = catalog->rules(query.collection);
  const std::vector<Plan> plans = plans_for(query, rules, purpose == Purpose::page);
  const std::vector<Walk::Visit> visits = start(plans);
  std::vector<Walk> walks;
  walks.reserve(plans.size());
  for (const Plan& plan : plans) walks.emplace_back(query, plan);
  // A record keeps its id and its place in the table, so a walk by either meets it once, whatever is written meanwhile.
  const bool needs_one_snapshot = purpose == Purpose::totals || plans.front().index != nullptr;

  for (std::size_t turn = 0;; ++turn) {
    const std::size_t at = turn % walks.size();
    if (!walks[at].take_turn(*database, visits[at])) return at;
    if (store_.clock().now() > deadline) throw too_slow(query, rules, limit);
    if ((turn + 1) % short_turns_max != 0) continue;
    if (needs_one_snapshot && !may_be_long) return std::nullopt;
    if (needs_one_snapshot) continue;
    database.reset();
    database = store_.readers().for_api();
  }
}

std::shared_ptr<void> Queries::wait_for_turn() {
  {
    const Lock lock(mutex_);
    if (!ended_.wait_for(mutex_, time_limit_.load(), [this]() REQUIRES(mutex_) { return !is_long_one_running_; })) {
      throw Problem(code::overloaded, "Other long queries are running", "Try again shortly.");
    }
    is_long_one_running_ = true;
  }
  return {this, [](Queries* self) {
            const Lock lock(self->mutex_);
            self->is_long_one_running_ = false;
            self->ended_.notify_one();
          }};
}

void Queries::let_log_start_over() {
  if (file_bytes(store_.folder().database() + "-wal") <= log_bytes_max || store_.disk().last_commit_failed()) return;
  store_.writer().write([](Transaction& transaction) { transaction.shrink_log_afterwards(); });
}

}  // namespace outboxd
