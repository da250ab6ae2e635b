#include "collections/expiry/expiry.hpp"

#include "collections/expiry/lifetimes.hpp"
#include "store/store.hpp"

namespace outboxd {
namespace {

constexpr std::int64_t step_records_max = 500;

}  // namespace

bool Expiry::run_once() {
  bool more = false;
  const auto expiries = load_expiries(*store_.readers().for_worker());
  for (const StoredExpiry& expiry : expiries) {
    if (!expiry.collection) {
      store_.writer().write([&](Transaction& transaction) { clear_lifetimes(transaction, expiry); });
      more = true;
    }
  }
  const auto catalog = Catalog::of(*store_.readers().for_worker());
  for (const auto& [name, rules] : catalog->all()) {
    if (rules.settings.expire_after) more = tend(rules) || more;
  }
  return more;
}

bool Expiry::tend(const CollectionRules& rules) {
  const BoxClock::Reading time = store_.clock().read();
  const auto has_due = [&] { return has_expired_records(*store_.readers().for_worker(), rules, time); };
  const auto expiry = find_expiry(*store_.readers().for_worker(), rules.name);
  // Damage may have taken the row.
  const bool builds = !expiry || expiry->built_through;
  if (!builds && !has_due()) return false;

  store_.writer().write(
      [&](Transaction& transaction) {
        // The settings may have changed while this waited for its turn.
        const auto catalog = Catalog::of(transaction.database());
        const CollectionRules& current = catalog->rules(rules.name);
        if (!current.settings.expire_after) return;
        if (!expiry) set_expiring(transaction, rules.name, true);
        if (builds) build_lifetimes(transaction, rules.name);
        expire_records(transaction, current, step_records_max);
      },
      {.weight = step_records_max});
  return builds || has_due();
}

}  // namespace outboxd
