// One destination at work. Its words:
//   intake    which entries the destination is owed
//   payload   what a delivery carries: an event, or for a mirror a document
//   batch     the deliveries of one request
//   flight    a request that is out; it *lands* when its outcomes are acted on
//   pace      when the lane may send
//   held      a delivery that has used up its attempts, and waits for evidence that it is itself to blame
//   wake      the end of every retry wait
#pragma once

#include <memory>
#include <optional>

#include "delivery/lane/batch_wait.hpp"
#include "delivery/lane/flights.hpp"
#include "delivery/lane/intake.hpp"
#include "delivery/lane/state.hpp"
#include "delivery/policy/pace.hpp"
#include "delivery/policy/recovery.hpp"
#include "delivery/queue/queue.hpp"
#include "store/store.hpp"

namespace outboxd {

class Workers;

/// What all lanes use.
struct LaneServices {
  Store& store;
  Random& random;
  Inbox& inbox;
  RecentEntries recent;
  Budget budget;
};

/// Decides what goes out to one destination when, and acts on what comes back. It never blocks on the destination.
/// Used under the dispatcher's lock.
class Lane {
 public:
  Lane(LaneServices& services, std::shared_ptr<const Intake> intake, std::shared_ptr<Notes> notes);
  ~Lane();

  /// Requests in flight end as they began.
  void reconfigure(std::shared_ptr<const Intake> intake);
  /// Takes up notes that the queue had and SQLite had not.
  void restore_notes(const Notes::Changes& changes);
  /// Hands changed notes to the queue's journal.
  void journal_notes();
  /// For a queue that failed, which memory is ahead of.
  void journal_all_notes();

  void attach(Queue& queue, const Progress& start);
  /// Abandons all requests and forgets the queue, without touching it.
  void detach();

  /// Adds deliveries in order.
  void owe(std::vector<Owed> added);
  /// Sends what may go now. Returns when to call again, if nothing else happens first.
  /// No delay ends unless the relay `is_caught_up`, since a change that it has yet to read may drop the delivery.
  Instant launch(Instant now, bool is_caught_up);
  /// Acts on a request's outcomes, unless it was abandoned.
  void land(std::uint64_t flight_id, std::vector<Outcome> outcomes, Instant now);
  /// Ends requests that a sink has let run past the timeout, and leases whose time is up.
  void end_overdue(Instant now);
  /// When that next has something to do.
  Instant next_deadline() const;
  /// Takes up the leases from before the queue was opened.
  void resume_leases();
  /// Each of the entries has a lease.
  void end_leases(const std::vector<Seq>& entries, const Outcome& outcome, Instant now);
  /// Cancels the request or the lease that carries the entry. What it carried stays pending with nothing spent.
  void recall(Seq entry);
  /// Cancels every request. What they carried stays pending with nothing spent. Leases go on.
  void abandon();
  /// Gives the delivery up, and cancels a request that carries it. The caller journals why.
  void discard(const Owed& owed);
  /// Gives the delivery up, but lets a request that carries it end, since it may arrive in any case.
  void give_up(const Owed& owed, Drop why);

  /// An empty reason resumes.
  void set_paused(std::string reason) { pace_.set_paused(std::move(reason)); }
  /// Nothing is launched until each call is undone: someone is changing the backlog in several steps.
  void suspend() { ++suspensions_; }
  void unsuspend();
  /// Ends every retry wait, pause between probes and Retry-After.
  void end_waits();
  /// What is owed by now no longer waits for a fuller batch.
  void stop_filling();
  /// A test has shown that the destination works.
  void note_success();
  /// Lets the requests that carry these subjects end without a word of their replies being kept.
  void drop_replies(const std::set<SubjectMark>& subjects);
  /// Does nothing unless the destination is a mirror.
  void ask_for_reconcile();
  /// Does nothing if a newer need has come up since.
  void finish_reconcile(const std::string& need);

  /// SQLite holds `saved` dead letters, and the journal `unsaved_change` more than before.
  void count_dead_letters(std::int64_t saved, std::int64_t unsaved_change);
  std::int64_t dead_letters_unsaved() const { return dead_unsaved_; }

  LaneState state(Instant now) const;
  const std::shared_ptr<const Intake>& intake() const { return intake_; }
  const std::shared_ptr<const ConfiguredSink>& target() const { return target_; }
  const Destination& destination() const { return target_->destination; }
  DestinationId id() const { return destination().id; }
  const std::string& name() const { return destination().name; }
  Delay delay() const { return {*intake_, services_.store.clock()}; }
  const Pace& pace() const { return pace_; }
  const Flights& flights() const { return flights_; }
  /// Null unless the destination is pulled.
  Workers* workers() const { return workers_.get(); }
  /// A lease is no request: the box is not waiting for it.
  bool has_requests_out() const { return !workers_ && !flights_.empty(); }
  /// It has something to send and nothing out, and waits for room in the budget.
  bool is_starved() const { return full_ && flights_.empty(); }
  bool is_suspended() const { return suspensions_ > 0; }
  const Tally& tally() const { return backlog_ != nullptr ? backlog_->tally() : last_tally_; }
  /// Only while the queue is open.
  Backlog& backlog() const;

 private:
  void make_sink();
  void wake(bool asked);
  void note_whether_idle(Instant now);
  bool has_lapsed(Instant now) const;
  Instant send_all_due(Instant now);
  bool has_free_slot() const;
  /// How many bytes the next request may carry.
  std::size_t room() const;
  Flight flight_of(Batch batch, Instant now) const;
  void send(Flight flight, Instant now);
  /// With the destination's words, where the queue has them.
  std::string in_full(const Complaint& complaint) const;
  /// For a request that has been cancelled: what it carried stays pending, with nothing spent.
  void take_back(const Flight& flight);
  /// For a request that has ended: removes what was given up while it was out.
  void finish_giving_up(const Flight& flight);
  void settle(const Flight& flight, std::vector<Outcome> outcomes, Instant now);

  LaneServices& services_;
  std::shared_ptr<Notes> notes_;
  std::shared_ptr<LaneMetrics> metrics_ = std::make_shared<LaneMetrics>();
  std::shared_ptr<const Intake> intake_;
  std::shared_ptr<const ConfiguredSink> target_;
  Pace pace_;
  Recovery recovery_;
  BatchWait batch_wait_;
  Flights flights_;
  std::unique_ptr<Workers> workers_;

  Queue* queue_ = nullptr;
  Backlog* backlog_ = nullptr;
  Tally last_tally_;

  /// Shown while some delivery waits for a retry.
  Complaint latest_error_;
  /// Why the sink last held a delivery back, unless a try has failed since.
  std::string deferral_;
  /// Since when nothing is owed.
  Instant idle_since_ = never;
  /// When a delivery was last put on hold, and how many requests had left by then.
  std::pair<Instant, std::uint64_t> last_hold_;
  bool full_ = false;
  /// Its last request ended within a second.
  bool prompt_ = false;
  /// The size of the delivery that waits for room in the budget, so that it is not read again and again.
  std::size_t room_wanted_ = 0;
  int suspensions_ = 0;
  std::int64_t dead_saved_ = 0;
  std::int64_t dead_unsaved_ = 0;
};

}  // namespace outboxd
