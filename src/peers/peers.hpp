// The boxes that mirror to this one or follow it. They open every connection.
//   peer      such a box, known by the name of its token. To it, this one is a *head office*
//   run       a box from one start to the next. It names its earlier runs, so a restart is told from a copy of its disk
//   holder    the one run that may use a peer's token
//   batch     records that a peer sends up. They are stored as copies, under its name, `~` and their id
//   report    how a peer is, which it says once a minute
//   standing  tells a peer whether this box has lost any of its batches
#pragma once

#include <functional>
#include <map>

#include "base/mutex.hpp"
#include "base/worker.hpp"
#include "model/rights.hpp"
#include "peers/peer.hpp"

namespace outboxd {

class Alerts;
class Store;

/// One request of a peer, whose run is the holder.
struct Visit {
  /// The peer's.
  const std::string& name;
  const Rights& rights;
  std::string run;
  JsonView body;
  /// As it was before the request.
  Peer peer;
};

struct PeerStatus {
  std::string name;
  PeerSighting sighting;
  bool is_silent = false;
  /// Why another box was refused its token a moment ago.
  std::optional<std::string> conflict;
};

/// Callable from any thread.
class Peers {
 public:
  /// Adds its members to the answer. It keeps the visit's `peer` as it is stored.
  using Serve = std::function<void(Visit&, JsonWriter&)>;

  Peers(Store& store, Alerts& alerts);

  /// Answers a request of a peer. Throws a `Problem` before `serve` is called, unless its run holds the token.
  JsonText answer(const Rights& rights, JsonView body, const Serve& serve) EXCLUDES(mutex_);
  /// A `Serve`.
  void take_report(const Visit& visit) EXCLUDES(mutex_);

  /// By name, from past `after`, until `visit` returns false. It must not call back.
  void scan(const std::string& after, const std::function<bool(const PeerStatus&)>& visit) const EXCLUDES(mutex_);
  std::size_t count() const EXCLUDES(mutex_);
  /// Its records stay, and the next box with its token is taken for it. Throws `not_found`.
  void forget(const std::string& name) EXCLUDES(mutex_);

  /// Gives `run_once` a thread.
  void start();
  /// Ends it, and saves the sightings.
  void stop() EXCLUDES(mutex_);
  /// Brings the alerts up to date, and now and then saves the sightings. Returns how long to wait.
  Duration run_once() EXCLUDES(mutex_);

 private:
  struct Known {
    PeerSighting sighting;
    bool is_saved = true;
    /// The last refusal of another box.
    std::string conflict;
    Instant conflict_ends;
  };

  Peer admit(const std::string& name, const up::Caller& caller, const up::Standing& shown) EXCLUDES(mutex_);
  /// How much longer the holder must stay quiet before an heir may take its place.
  Duration wait_for_heir(const std::string& name) const EXCLUDES(mutex_);
  void note_conflict(const std::string& name, const std::string& why) EXCLUDES(mutex_);
  void note_seen(const std::string& name, bool is_new_holder) EXCLUDES(mutex_);
  Duration report_interval() const;
  void review() EXCLUDES(mutex_, reviewing_);
  void save() EXCLUDES(mutex_);

  Store& store_;
  Alerts& alerts_;
  const Instant started_at_;
  /// Taken before the other, so that no review undoes a later one.
  Mutex reviewing_;
  mutable Mutex mutex_;
  std::map<std::string, Known> known_ GUARDED_BY(mutex_);
  Instant saved_at_ GUARDED_BY(mutex_) = started_at_;
  Bell bell_;
  std::optional<Worker> worker_;
};

}  // namespace outboxd
