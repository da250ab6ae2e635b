#include "peers/peers.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/crypto.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "monitoring/alerts.hpp"
#include "peers/holdings.hpp"
#include "peers/kinship.hpp"
#include "peers/report.hpp"
#include "store/box_marks.hpp"

namespace outboxd {
namespace {

constexpr Duration review_interval = 1s;
constexpr Duration save_interval_max = 5min;

std::string rounded(Duration duration) { return format_duration(std::chrono::ceil<std::chrono::seconds>(duration)); }

std::string draw_salt(Transaction& transaction) { return base32_digits(transaction.random().next(), 8); }

up::Standing standing_of(const Store& store, Database& database, const Peer& peer) {
  return {lineage_mark(store) + epoch_of(database) + peer.salt, peer.batches};
}

/// As when the data folder is put back to a snapshot, which leaves no other sign.
bool has_fallen(const up::Standing& standing, const up::Standing& shown) {
  return shown.mark == standing.mark && shown.batches > standing.batches;
}

void check_protocol(Fields& fields) {
  const std::int64_t spoken = fields.integer("protocol", 1, number(seq_max)).value_or(0);
  if (spoken == 0) throw fields.invalid("protocol", "is required. This route is for other boxes");
  if (spoken == up::protocol) return;
  throw Problem(code::peer_refused,
                fmt::format("The peer speaks protocol {}, and its head office only {}", spoken, up::protocol),
                "Upgrade the head office first.");
}

Problem conflict_of(Kinship kinship, const std::string& name, Duration wait) {
  const std::string hint = fmt::format(
      "Give each box its own token. If the first is gone for good, run at head office: outboxd peers forget {}", name);
  if (kinship == Kinship::heir) {
    return {code::peer_conflict,
            fmt::format("A box that was moved or restored uses the token {}, and is refused until the one before it "
                        "has been quiet for another {}",
                        name, rounded(wait)),
            hint};
  }
  return {code::peer_conflict,
          fmt::format("Two boxes use the token {}, and the second is refused. It is {}", name,
                      kinship == Kinship::copy ? "a copy of the first one's data" : "another box altogether"),
          hint};
}

/// Those of a peer that was forgotten become read-only again. False if there are none.
bool claim_copies(Database& database, const std::string& name) {
  const auto collections = collections_held_for(database, name);
  for (const std::string& collection : collections) {
    database.run("INSERT INTO peer_collections VALUES (?, ?, 0, '') ON CONFLICT DO NOTHING", collection, name);
  }
  return !collections.empty();
}

void hand_over(Database& database, const std::string& name, Peer& peer, const up::Caller& caller) {
  peer.holder = caller;
  peer.holder.earlier.clear();
  peer.reached = caller.began;
  // Each run numbers its batches afresh.
  database.run("UPDATE peer_collections SET batch = 0 WHERE peer = ?", name);
}

}  // namespace

Peers::Peers(Store& store, Alerts& alerts) : store_(store), alerts_(alerts), started_at_(store.clock().now()) {
  for (auto& [name, sighting] : load_sightings(*store.readers().for_api(), started_at_)) {
    known_[name].sighting = std::move(sighting);
  }
  // Or else an alert from before the start would be announced as cleared.
  review();
}

JsonText Peers::answer(const Rights& rights, JsonView body, const Serve& serve) {
  Fields fields(body);
  check_protocol(fields);
  const std::string& name = rights.owner();
  if (name.empty()) {
    throw Problem(code::peer_refused, "A peer is known by its token, and this head office asks for none",
                  "Start the head office with --auth token.");
  }
  const up::Caller caller = up::Caller::read(fields.nested("caller"));
  Visit visit{name, rights, caller.run, body, admit(name, caller, up::Standing::read(fields.nested("standing")))};

  JsonWriter out;
  out.begin_object().field("was_empty", visit.peer.batches == 0).field("report_in_ms", report_interval().count());
  serve(visit, out);
  out.field("standing", standing_of(store_, *store_.readers().for_api(), visit.peer).to_json());
  return out.end_object().take_json();
}

Peer Peers::admit(const std::string& name, const up::Caller& caller, const up::Standing& shown) {
  std::optional<Peer> known;
  {
    const auto database = store_.readers().for_api();
    known = find_peer(*database, name);
    if (known && has_fallen(standing_of(store_, *database, *known), shown)) known.reset();
  }
  if (known && kinship_of(caller, *known) == Kinship::holder) {
    note_seen(name, false);
    return std::move(*known);
  }

  const Duration wait = wait_for_heir(name);
  Peer peer;
  Kinship kinship{};
  bool is_refused = false;
  store_.writer().write([&](Transaction& transaction) {
    Database& database = transaction.database();
    const auto stored = find_peer(database, name);
    kinship = stored ? kinship_of(caller, *stored) : Kinship::successor;
    is_refused = kinship == Kinship::stranger || kinship == Kinship::copy || (kinship == Kinship::heir && wait > 0ms);
    if (stored) {
      peer = *stored;
    } else {
      peer = {.salt = draw_salt(transaction), .batches = claim_copies(database, name) ? 1 : 0};
    }
    if (is_refused && (kinship != Kinship::copy || peer.rival == caller.run)) return;
    if (is_refused) {
      peer.rival = caller.run;
    } else {
      if (has_fallen(standing_of(store_, database, peer), shown)) peer.salt = draw_salt(transaction);
      if (kinship != Kinship::holder) hand_over(database, name, peer, caller);
    }
    save_peer(database, name, peer);
  });
  if (is_refused) {
    note_conflict(name, conflict_of(kinship, name, wait).what());
    throw conflict_of(kinship, name, wait);
  }
  if (kinship == Kinship::heir) log::info("The peer {} goes on as a box that was moved or restored", name);
  note_seen(name, kinship == Kinship::heir);
  return peer;
}

Duration Peers::wait_for_heir(const std::string& name) const {
  const Duration quiet = report_interval() * 3 / 2;
  const Lock lock(mutex_);
  const auto found = known_.find(name);
  // Nobody could be heard while this box was off.
  const Instant heard = found == known_.end() ? started_at_ : std::max(started_at_, found->second.sighting.seen);
  return heard + quiet - store_.clock().now();
}

void Peers::note_conflict(const std::string& name, const std::string& why) {
  const Duration lasts = 3 * report_interval();
  const Lock lock(mutex_);
  if (const auto found = known_.find(name); found != known_.end()) {
    found->second.conflict = why;
    found->second.conflict_ends = store_.clock().now() + lasts;
  }
}

void Peers::note_seen(const std::string& name, bool is_new_holder) {
  const Lock lock(mutex_);
  Known& known = known_[name];
  known.sighting.seen = store_.clock().now();
  known.is_saved = false;
  if (is_new_holder) known.conflict_ends = {};
}

// Often enough that one lost report raises no alert.
Duration Peers::report_interval() const {
  return std::min(up::report_interval_max, alerts_.settings().peer_silent / 3);
}

void Peers::take_report(const Visit& visit) {
  JsonText report = checked_report(Fields(visit.body).nested("report"));
  const Lock lock(mutex_);
  if (const auto found = known_.find(visit.name); found != known_.end()) {
    found->second.sighting.reported = store_.clock().now();
    found->second.sighting.report = std::move(report);
    found->second.is_saved = false;
  }
}

void Peers::scan(const std::string& after, const std::function<bool(const PeerStatus&)>& visit) const {
  const Duration silent_after = alerts_.settings().peer_silent;
  const Instant now = store_.clock().now();
  const Lock lock(mutex_);
  for (auto each = known_.upper_bound(after); each != known_.end(); ++each) {
    const Known& known = each->second;
    if (!visit({each->first, known.sighting, now - known.sighting.seen > silent_after,
                now < known.conflict_ends ? std::optional(known.conflict) : std::nullopt})) {
      return;
    }
  }
}

std::size_t Peers::count() const {
  const Lock lock(mutex_);
  return known_.size();
}

void Peers::forget(const std::string& name) {
  std::int64_t rows = 0;
  store_.writer().write([&](Transaction& transaction) {
    rows = transaction.database().run("DELETE FROM peers WHERE name = ?", name);
    transaction.database().run("DELETE FROM peer_collections WHERE peer = ?", name);
  });
  if (const Lock lock(mutex_); known_.erase(name) == 0 && rows == 0) {
    throw Problem(code::not_found, "There is no peer named " + quote(name), "outboxd peers lists them.");
  }
  review();
}

void Peers::review() {
  const Lock reviewing(reviewing_);
  std::vector<Alert> alerts;
  scan("", [&](const PeerStatus& peer) {
    if (peer.conflict) alerts.push_back({"peer_conflict", "peer:" + peer.name, *peer.conflict});
    if (peer.is_silent) {
      const std::string since = format_time(store_.clock().wall_at(peer.sighting.seen));
      alerts.push_back({"peer_silent", "peer:" + peer.name, fmt::format("{} was last seen at {}", peer.name, since)});
    }
    return true;
  });
  alerts_.set_conditions("peers", std::move(alerts));
}

void Peers::start() {
  worker_.emplace("peers", bell_, [this] { return run_once(); });
}

void Peers::stop() try {
  worker_.reset();
  save();
} catch (const Problem& problem) {
  log::warn("When the peers were last seen was not saved: {}", problem.what());
}

Duration Peers::run_once() {
  review();
  // What a kill loses must not make a peer look silent.
  const Duration interval = std::min(save_interval_max, alerts_.settings().peer_silent / 3);
  if (const Lock lock(mutex_); store_.clock().now() < saved_at_ + interval) return review_interval;
  save();
  return review_interval;
}

void Peers::save() {
  std::map<std::string, PeerSighting> changed;
  {
    const Lock lock(mutex_);
    saved_at_ = store_.clock().now();
    for (auto& [name, known] : known_) {
      if (!std::exchange(known.is_saved, true)) changed[name] = known.sighting;
    }
  }
  if (changed.empty()) return;
  store_.writer().write(
      [&](Transaction& transaction) {
        for (const auto& [name, sighting] : changed) save_sighting(transaction.database(), name, sighting);
      },
      {.weight = changed.size()});
}

}  // namespace outboxd
