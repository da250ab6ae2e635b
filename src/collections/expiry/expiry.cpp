#include "collections/expiry/expiry.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "base/units.hpp"
#include "collections/expiry/lifetimes.hpp"
#include "store/store.hpp"

namespace outboxd {
namespace {

constexpr std::int64_t step_records_max = 500;
/// Less than this is drift, and not worth a write.
constexpr Duration jump_min = 2s;
/// A restart may take this long, however short `expire_after` is.
constexpr Duration restart_max = 1min;

}  // namespace

Expiry::Expiry(Store& store) : store_(store), lead_at_start_(calendar_lead()) {
  try {
    count_time_off();
  } catch (const Problem& problem) {
    log::warn("The time for which the box was off does not count towards expiry: {}", problem.what());
  }
}

Duration Expiry::calendar_lead() const {
  return Duration(millis(store_.clock().wall()) - millis(store_.clock().now()));
}

void Expiry::count_time_off() {
  const auto catalog = Catalog::of(*store_.readers().for_worker());
  const auto expiries = load_expiries(*store_.readers().for_worker());
  if (expiries.empty()) return;
  store_.writer().write([&](Transaction& transaction) {
    for (const StoredExpiry& expiry : expiries) {
      const auto& expire_after = catalog->rules(expiry.collection.value_or("")).settings.expire_after;
      const Duration off = lead_at_start_ - expiry.calendar_lead;
      note_calendar(transaction, expiry,
                    expire_after && off > 0ms && off <= std::max(*expire_after / 2, restart_max) ? off : 0ms);
    }
  });
}

bool Expiry::run_once() {
  bool more = false;
  const auto expiries = load_expiries(*store_.readers().for_worker());
  for (const StoredExpiry& expiry : expiries) {
    if (!expiry.collection) {
      store_.writer().write([&](Transaction& transaction) { clear_lifetimes(transaction, expiry); });
      more = true;
    } else if (std::chrono::abs(calendar_lead() - expiry.calendar_lead) >= jump_min) {
      // Or else the next start would take the jump for time off.
      store_.writer().write([&](Transaction& transaction) { note_calendar(transaction, expiry, 0ms); });
    }
  }
  const auto catalog = Catalog::of(*store_.readers().for_worker());
  for (const auto& [name, rules] : catalog->all()) {
    if (rules.settings.expire_after) more = tend(rules) || more;
  }
  return more;
}

bool Expiry::tend(const CollectionRules& rules) {
  const Instant now = store_.clock().now();
  const auto has_due = [&] { return has_expired_records(*store_.readers().for_worker(), rules, now); };
  const auto expiry = find_expiry(*store_.readers().for_worker(), rules.name);
  // Damage may have taken the row.
  const bool builds = !expiry || expiry->built_through;
  if (!builds && !has_due()) return false;

  const Duration jump = calendar_lead() - lead_at_start_;
  store_.writer().write(
      [&](Transaction& transaction) {
        // The settings may have changed while this waited for its turn.
        const auto catalog = Catalog::of(transaction.database());
        const CollectionRules& current = catalog->rules(rules.name);
        if (!current.settings.expire_after) return;
        if (!expiry) set_expiring(transaction, rules.name, true);
        if (builds) build_lifetimes(transaction, rules.name, jump >= jump_min ? jump : 0ms);
        expire_records(transaction, current, step_records_max);
      },
      {.weight = step_records_max});
  return builds || has_due();
}

}  // namespace outboxd
