#include "collections/expiry/expiry.hpp"

#include "collections/expiry/lifetimes.hpp"
#include "collections/queries/record_stream.hpp"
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
  // A calendar that was set back comes to the same stamps again, so they are read before it does.
  if (const BoxClock::Reading time = store_.clock().read(); std::exchange(timeline_, time.timeline) != time.timeline) {
    time_changed_at_ = time.now;
  }
  for (const auto& [name, rules] : catalog->all()) {
    if (rules.settings.expire_after) more = tend(rules) || more;
  }
  return more;
}

bool Expiry::tend(const CollectionRules& rules) {
  const BoxClock::Reading time = store_.clock().read();
  const auto has_due = [&] { return has_expired_records(*store_.readers().for_worker(), rules, time); };
  const auto expiry = find_expiry(*store_.readers().for_worker(), rules.name);
  const Instant oldest = std::max(time_changed_at_, time.cutoff(rules.settings.expire_after.value() / 2));
  // Damage may have taken the row.
  const bool files = !expiry || is_filing_due(*store_.readers().for_worker(), *expiry, time, oldest);
  if (!files && !has_due()) return false;

  bool has_unfiled = false;
  // A reader may see what is due on a damaged page, of which the writer has a sound copy.
  bool writer_had_due = false;
  store_.writer().write(
      [&](Transaction& transaction) {
        // The settings may have changed while this waited for its turn.
        const auto catalog = Catalog::of(transaction.database());
        const CollectionRules& current = catalog->rules(rules.name);
        if (!current.settings.expire_after) return;
        set_expiring(transaction, rules.name, true);
        const StoredExpiry stored = find_expiry(transaction.database(), rules.name).value();
        has_unfiled = files && file_lifetimes(transaction, stored);
        writer_had_due = has_expired_records(transaction.database(), current, transaction.time());
        expire_records(transaction, current, stored, step_records_max);
      },
      {.weight = step_records_max});
  return has_unfiled || (writer_had_due && has_due());
}

std::int64_t count_outlived(Store& store, const std::string& collection, Duration expire_after) {
  const BoxClock::Reading time = store.clock().read();
  const Instant cutoff = time.cutoff(expire_after);
  const auto expiry = find_expiry(*store.readers().for_api(), collection);
  std::int64_t count = 0;
  stream_records(store, {collection}, [&](const std::vector<Record>& batch) {
    const auto database = store.readers().for_api();
    for (const Record& record : batch) {
      if (record.origin || time.instant_of(record.updated_at) >= cutoff) continue;
      // A write that changed nothing may have renewed it.
      const auto began = expiry ? find_lifetime(*database, *expiry, record.id) : std::nullopt;
      if (!began || *began < cutoff) ++count;
    }
  });
  return count;
}

}  // namespace outboxd
