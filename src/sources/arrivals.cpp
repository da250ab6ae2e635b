#include "sources/arrivals.hpp"

#include <algorithm>

#include "sources/failed_messages.hpp"
#include "sources/seen_messages.hpp"
#include "sources/storing.hpp"
#include "store/store.hpp"
#include "store/tables/sources.hpp"

namespace outboxd {
namespace {

using Fate = Arrival::Fate;

struct Incoming {
  const Message& message;
  Draft draft;
  std::string digest;
};

Arrival store_or_keep(Transaction& transaction, const std::string& source, const Incoming& incoming) {
  auto outcome = store_draft(transaction, incoming.draft);
  if (const auto* receipt = std::get_if<Receipt>(&outcome)) {
    return {receipt->event_id ? Fate::stored : Fate::repeat, receipt->key.value_or(incoming.draft.key)};
  }
  const Problem& reason = std::get<Problem>(outcome);
  const bool is_kept = keep_failed(transaction, source, incoming.message, incoming.draft, incoming.digest, reason);
  return {is_kept ? Fate::kept : Fate::turned_away, incoming.draft.key, reason};
}

// The digest goes in first and is taken back on the rare refusal, which spares each message a look-up.
Arrival arrive(Transaction& transaction, const std::string& source, const Incoming& incoming) {
  if (incoming.digest.empty()) return store_or_keep(transaction, source, incoming);
  if (!note_as_seen(transaction, incoming.digest)) return {Fate::repeat, incoming.draft.key};
  try {
    Arrival arrival = store_or_keep(transaction, source, incoming);
    if (arrival.fate == Fate::turned_away) forget_seen(transaction.database(), incoming.digest);
    return arrival;
  } catch (const Problem&) {
    // A full disk may have ended the transaction already.
    if (transaction.database().in_transaction()) forget_seen(transaction.database(), incoming.digest);
    throw;
  }
}

}  // namespace

std::vector<Arrival> Arrivals::take(const Inlet& inlet, std::span<const Message> messages, Overflow overflow) {
  std::vector<Incoming> incoming;
  incoming.reserve(messages.size());
  WriteRules rules{.adds_data = true, .checks_first = messages.size() == 1, .weight = 0};
  for (const Message& message : messages) {
    Incoming& each = incoming.emplace_back(Incoming{message, draft_of(inlet, message)});
    each.digest = message_digest(name_, each.draft.identity);
    rules.weight += 1 + message.body.size() / 2048;
  }
  std::vector<Arrival> arrivals;
  arrivals.reserve(messages.size());
  WallTime wall;
  store_.writer().write(
      [&](Transaction& transaction) {
        for (const Incoming& each : incoming) arrivals.push_back(arrive(transaction, name_, each));
        const auto turned_away = std::ranges::count(arrivals, Fate::turned_away, &Arrival::fate);
        if (turned_away > 0 && overflow == Overflow::dropped) note_dropped(transaction, name_, turned_away);
        wall = transaction.wall();
      },
      std::move(rules));

  const Lock lock(mutex_);
  for (const Arrival& arrival : arrivals) {
    switch (arrival.fate) {
      case Fate::stored: count_stored(1, wall); break;
      case Fate::repeat: ++tally_.repeats; break;
      case Fate::kept: ++tally_.kept; break;
      case Fate::turned_away: ++tally_.turned_away; break;
    }
  }
  return arrivals;
}

void Arrivals::commit(const std::function<std::int64_t(Transaction&)>& work, WriteRules rules) {
  const Seq notice = store_.writer().last_notice();
  std::int64_t stored = 0;
  WallTime wall;
  store_.writer().write(
      [&](Transaction& transaction) {
        stored = work(transaction);
        wall = transaction.wall();
      },
      std::move(rules));
  {
    const Lock lock(mutex_);
    count_stored(stored, wall);
  }
  if (const Seq latest = store_.writer().last_notice(); latest != notice) withdraw_(latest);
}

void Arrivals::count_stored(std::int64_t count, WallTime time) {
  tally_.stored += count;
  if (count > 0) tally_.last_stored_at = time;
}

std::string Arrivals::state(Database& database) const { return load_source_state(database, name_); }

void Arrivals::save_state(Transaction& transaction, std::string_view state) const {
  save_source_state(transaction.database(), name_, state);
}

void Arrivals::note_working() {
  const Lock lock(mutex_);
  tally_.failing_since.reset();
  tally_.last_error.reset();
}

void Arrivals::note_failure(std::string why) {
  const WallTime wall = store_.clock().wall();
  const Lock lock(mutex_);
  if (!tally_.failing_since) tally_.failing_since = wall;
  tally_.last_error = std::move(why);
}

void Arrivals::note_refusal(std::string why) {
  const Lock lock(mutex_);
  ++tally_.refused;
  tally_.last_refusal = std::move(why);
}

void Arrivals::set_alert(const std::string& name, const std::optional<std::string>& detail) {
  const Lock lock(mutex_);
  tally_.alerts.erase(name);
  if (detail) tally_.alerts[name] = *detail;
}

void Arrivals::forget_troubles() {
  note_working();
  const Lock lock(mutex_);
  tally_.alerts.clear();
}

SourceTally Arrivals::tally() const {
  const Lock lock(mutex_);
  return tally_;
}

}  // namespace outboxd
