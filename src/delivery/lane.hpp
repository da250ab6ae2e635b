#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>

#include "base/metrics.hpp"
#include "delivery/batch.hpp"
#include "delivery/budget.hpp"
#include "delivery/inbox.hpp"
#include "domain/rate_window.hpp"
#include "queue/queue.hpp"
#include "store/destinations.hpp"
#include "store/store.hpp"

namespace outboxd {

/// The notes that a lane keeps.
namespace lane_note {
/// Why it is paused; empty or absent if it is not.
inline const std::string paused = "lane.paused";
inline const std::string health = "lane.health";
inline const std::string rate = "lane.rate";
/// Not empty while an index needs a reconcile. Each new need writes a new value.
inline const std::string reconcile = "lane.reconcile";
}  // namespace lane_note

/// How the reason starts when a destination has paused itself.
inline constexpr std::string_view gone_reason = "The destination says that it is gone";

/// Counts since this process started. Callable from any thread.
struct LaneMetrics {
  std::array<std::atomic<std::int64_t>, verdict_names.size()> verdicts{};
  std::atomic<std::int64_t> retries = 0;
  std::atomic<std::int64_t> dead_lettered = 0;
  std::atomic<std::int64_t> redriven = 0;
  std::atomic<std::int64_t> discarded = 0;
  std::atomic<std::int64_t> coalesced = 0;
  Histogram request_time;
  /// From entering the outbox to being delivered.
  Histogram delivery_time;
};

/// What all lanes use.
struct LaneServices {
  Store& store;
  Random& random;
  std::shared_ptr<Inbox> inbox = std::make_shared<Inbox>();
  RecentEntries recent;
  Budget budget;
};

/// One destination at work: it decides what goes out when, and acts on what comes back. It never blocks on the
/// destination. Used under the dispatcher's lock.
class Lane {
 public:
  Lane(LaneServices& services, const Destination& destination, std::vector<DatedFilter> filters,
       std::shared_ptr<Notes> notes);
  ~Lane();

  /// Requests in flight end as they began.
  void reconfigure(const Destination& destination, std::vector<DatedFilter> filters);
  /// Takes up what the notes now say.
  void reread_notes();

  void attach(Queue& queue, const Progress& start);
  /// Abandons all requests and forgets the queue, without touching it.
  void detach();

  /// Whether the entry is for this destination, by the filter of its time.
  bool takes(const Entry& entry) const;
  /// Whether the destination had today's filter when `seq` was written.
  bool has_taken_since(Seq seq) const { return filters_.back().from <= seq; }
  bool needs_reconcile() const { return !notes_->get(lane_note::reconcile).value_or("").empty(); }
  std::string group_of(const Entry& entry) const;

  /// Sends what may go now. Returns when to call again, if nothing else happens first.
  Instant launch(Instant now);
  /// Acts on a request's outcomes, unless it was abandoned.
  void land(std::uint64_t flight_id, std::vector<Outcome> outcomes, Instant now);
  /// Ends requests that a sink has let run past the timeout.
  void end_overdue(Instant now);
  Instant next_deadline() const { return flights_.empty() ? never : flights_.begin()->second.deadline; }
  /// Cancels the request that carries the group, or all. What it carried stays pending with nothing spent.
  void abandon(const std::optional<std::string>& group = {});
  /// Hands changed notes to the queue's journal.
  void journal_notes();

  /// An empty reason resumes.
  void set_paused(std::string reason);
  void end_wait() { health_.end_wait(); }
  void note_success();
  void ask_for_reconcile();

  const std::shared_ptr<const Outlet>& outlet() const { return outlet_; }
  const Destination& destination() const { return outlet_->destination; }
  DestinationId id() const { return destination().id; }
  const std::string& name() const { return destination().name; }
  const std::shared_ptr<Notes>& notes() const { return notes_; }
  const std::shared_ptr<LaneMetrics>& metrics() const { return metrics_; }
  const Health& health() const { return health_; }
  /// Stays after a success for as long as some delivery is waiting to be tried again. Empty if there is none.
  std::string last_error() const;
  const std::string& paused() const { return paused_; }
  /// Null while the queue is closed.
  Backlog* backlog() const { return backlog_; }
  const Tally& tally() const { return backlog_ != nullptr ? backlog_->tally() : last_tally_; }

  std::size_t requests_in_flight() const { return flights_.size(); }
  std::int64_t deliveries_in_flight() const { return deliveries_in_flight_; }
  /// In order.
  std::vector<Seq> entries_in_flight() const;
  bool is_in_flight(Seq seq) const;
  /// Nothing goes out earlier, by the destination's wish or our own limit.
  Instant opens_at(Instant now) const;
  /// Deliveries are waiting because all the requests allowed are out.
  bool is_full() const { return full_; }

  /// While above zero, nothing is launched: someone is changing the backlog in several steps.
  int holds = 0;
  /// When an index should next be asked whether it is suspect.
  Instant audit_due;
  std::int64_t dead_saved = 0;
  std::int64_t dead_unsaved = 0;

 private:
  struct Flight {
    std::shared_ptr<const Outlet> outlet;
    Batch batch;
    Sink::Cancel cancel;
    Instant left_at;
    Instant deadline;
    int episode;
    /// The relay's cursor when the batch was read.
    Seq cursor;
  };

  Health::Rules health_rules() const { return {destination().cooldown, destination().retry.cap}; }
  void reread_state();
  bool has_free_slot() const;
  void send(Batch batch, Instant now);
  Flight take_flight(std::uint64_t flight_id);
  void settle(const Flight& flight, const std::vector<Outcome>& outcomes, Instant now);
  NextStep settle_item(const Flight& flight, const Batch::Item& item, const Outcome& outcome, Instant now);
  void observe(const Health::Report& report, Instant now);

  LaneServices& services_;
  std::shared_ptr<Notes> notes_;
  std::shared_ptr<LaneMetrics> metrics_ = std::make_shared<LaneMetrics>();
  std::shared_ptr<const Outlet> outlet_;
  std::vector<DatedFilter> filters_;

  Queue* queue_ = nullptr;
  Backlog* backlog_ = nullptr;
  Tally last_tally_;

  Health health_;
  RateWindow window_;
  std::string paused_;
  std::string latest_error_;
  Instant store_free_at_;
  bool full_ = false;

  std::map<std::uint64_t, Flight> flights_;
  std::uint64_t flights_made_ = 0;
  Load load_;
  std::int64_t deliveries_in_flight_ = 0;
};

}  // namespace outboxd
