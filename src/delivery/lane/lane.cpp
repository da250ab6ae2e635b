#include "delivery/lane/lane.hpp"

#include <limits>

#include "base/expect.hpp"
#include "base/log.hpp"
#include "delivery/lane/erasure_order.hpp"
#include "delivery/lane/outcome_recorder.hpp"
#include "delivery/lane/payloads.hpp"
#include "delivery/lane/workers.hpp"
#include "model/erased.hpp"
#include "model/suspect_note.hpp"

namespace outboxd {
namespace {

constexpr Duration store_retry_interval = 250ms;
constexpr Duration prompt_within = 1s;
/// How long a destination that is owed nothing still reads `failing`.
constexpr Duration failing_while_idle = 10s;

}  // namespace

Lane::Lane(LaneServices& services, std::shared_ptr<const Intake> intake, std::shared_ptr<Notes> notes)
    : services_(services),
      notes_(std::move(notes)),
      intake_(std::move(intake)),
      pace_(notes_),
      recovery_(notes_),
      flights_(services.inbox, services.budget) {
  make_sink();
  if (destination().traits().is_pulled) workers_ = std::make_unique<Workers>(notes_, flights_);
}

Lane::~Lane() = default;

void Lane::make_sink() {
  const Store& store = services_.store;
  target_ = std::make_shared<const ConfiguredSink>(
      SinkContext{intake_->destination(), store.clock(), services_.random, notes_, store.source(), store.lineage()});
  pace_.configure(destination(), target_->shape);
  batch_wait_.configure(target_->shape);
  if (backlog_ != nullptr) backlog_->set_filling(batch_wait_.filling());
}

void Lane::reconfigure(std::shared_ptr<const Intake> intake) {
  // A new address or login may well be the cure. A new signing secret is no reason to cut a Retry-After short.
  const auto unsigned_fields = [](const Destination& each) {
    return merge_patch(each.fields.view(), JsonView::trusted(R"({"secret":null})"));
  };
  if (unsigned_fields(intake->destination()) != unsigned_fields(destination())) pace_.end_wait();
  if (may_end_waits(destination(), intake->destination())) {
    // A probe or a retry that hangs on the old address would hold up the first try of the new one.
    if (pace_.health().state() == Health::State::failing || flights_.carries_retry()) abandon();
    end_waits();
    pace_.forget_last_error();
    latest_error_ = {};
  }
  intake_ = std::move(intake);
  make_sink();
}

void Lane::restore_notes(const Notes::Changes& changes) {
  expect(flights_.empty(), "notes are restored before anything is sent");
  for (const auto& [key, value] : changes) notes_->restore(key, value);
  pace_.reread_notes();
  recovery_.reread_notes();
  if (workers_) workers_->leases().reread_notes();
  if (recovery_.is_waking()) backlog().wake(recovery_.wake());
  make_sink();
}

void Lane::journal_notes() {
  if (workers_) workers_->leases().write_notes();
  for (auto& [key, value] : notes_->take_changes()) queue_->journal({id(), NoteChange{key, std::move(value)}});
}

void Lane::journal_all_notes() {
  for (auto& [key, value] : notes_->with_prefix("")) queue_->journal({id(), NoteChange{key, std::move(value)}});
}

void Lane::attach(Queue& queue, const Progress& start) {
  queue_ = &queue;
  backlog_ = &queue.open_backlog(start);
  backlog_->set_filling(batch_wait_.filling());
  if (recovery_.is_waking()) backlog_->wake(recovery_.wake());
}

void Lane::detach() {
  flights_.cancel_all();
  last_tally_ = tally();
  queue_ = nullptr;
  backlog_ = nullptr;
}

Backlog& Lane::backlog() const {
  expect(backlog_ != nullptr, "a backlog is used only while the queue is open");
  return *backlog_;
}

void Lane::owe(std::vector<Owed> added) {
  if (added.empty()) return;
  batch_wait_.note_arrival(added.back().at);
  metrics_->coalesced += Payloads::of(destination()).owe(backlog(), std::move(added));
}

Instant Lane::launch(Instant now, bool is_caught_up) {
  full_ = false;
  const Instant next_delay_ends = is_caught_up && tally().delayed > 0 ? delay().end_those_over(backlog()) : never;
  note_whether_idle(now);
  if (!pace_.paused().empty() || is_suspended()) return next_delay_ends;
  if (recovery_.wake_due() <= now) wake(false);
  const Instant due = send_all_due(now);
  if (workers_) workers_->end_turn();
  if (!backlog().is_waking() || tally().due() == 0) recovery_.end_wake();
  return std::min({due, recovery_.wake_due(), next_delay_ends});
}

void Lane::note_whether_idle(Instant now) {
  if (tally().due() == 0) {
    idle_since_ = std::min(idle_since_, now);
    latest_error_ = {};
    deferral_.clear();
    return;
  }
  if (has_lapsed(now)) pace_.restart_failing_since(services_.store.clock().wall());
  idle_since_ = never;
}

bool Lane::has_lapsed(Instant now) const {
  return pace_.health().state() == Health::State::failing && idle_since_ <= now - failing_while_idle;
}

Instant Lane::send_all_due(Instant now) {
  Loader loader(services_.recent, services_.store.readers());
  while (tally().due() > flights_.deliveries() && (!workers_ || workers_->waiting() > 0)) {
    const std::int64_t waiting = tally().due() - flights_.deliveries();
    if (const auto until = batch_wait_.lasts_until(waiting, now)) return *until;
    const std::size_t room = this->room();
    if (room <= room_wanted_) {
      const auto excused = batch_wait_.excuses_until(waiting, now);
      full_ = !excused;
      return excused.value_or(never);
    }
    if (const Instant opens = pace_.opens_at(now); opens > now) return opens;
    if (batch_wait_.keeps_unseen(backlog(), waiting, now)) continue;
    Batch batch;
    try {
      const ErasureOrder erasures(*intake_, backlog(), flights_, services_.store.writer().last_notice(), now);
      batch = assemble_batch(backlog(), *target_, loader,
                             {pace_.health(), pace_.pick(now), now, room, recovery_.evidence(now), delay(), erasures,
                              pace_.deliveries_max(now)});
    } catch (const QueueFailure&) {
      throw;
    } catch (const Problem& problem) {
      if (!problem.is(code::overloaded)) log::error("{}: {}", name(), problem.what());
      ++metrics_->verdicts[static_cast<std::size_t>(Verdict::deferred)];
      pace_.wait_until(now + store_retry_interval);
      return pace_.opens_at(now);
    }
    room_wanted_ = batch.items.empty() ? batch.bytes_refused : 0;
    if (room_wanted_ > 0) continue;
    if (batch.items.empty())
      return backlog().has_fresh() || backlog().has_ready() || batch.dropped > 0 ? now
                                                                                 : std::max(now, backlog().next_due());
    if (batch_wait_.keeps(batch, waiting, backlog().next_due(), now)) {
      put_back(backlog(), batch);
      // A backlog that gave up early may have more for this batch.
      if (backlog().has_fresh()) batch_wait_.look_again();
      return batch_wait_.lasts_until(waiting, now).value_or(now);
    }
    send(flight_of(std::move(batch), now), now);
  }
  return never;
}

Flight Lane::flight_of(Batch batch, Instant now) const {
  return {target_,          std::move(batch),       now, pace_.health().episode(), queue_->cursor(),
          recovery_.wake(), recovery_.evidence(now)};
}

void Lane::send(Flight flight, Instant now) {
  const std::size_t deliveries = flight.batch.items.size();
  if (workers_) {
    // A start must find the delivery of each lease before the relay has run.
    backlog().write_out();
    workers_->lend(std::move(flight));
  } else if (!flights_.send(std::move(flight))) {
    // What the sink held back was no request. Counting it would let one throttled mail recipient starve the others.
    return;
  }
  pace_.use_rate(deliveries, now);
}

std::size_t Lane::room() const {
  if (!workers_) return has_free_slot() ? services_.budget.room_for(flights_.load(), prompt_) : 0;
  // Workers set their own pace, and one long job must not hold up the rest while the destination is failing.
  return flights_.load().requests < target_->requests_max() ? std::numeric_limits<std::size_t>::max() : 0;
}

bool Lane::has_free_slot() const {
  const Health& health = pace_.health();
  if (health.state() == Health::State::failing) return flights_.empty();
  if (flights_.load().requests >= target_->requests_max()) return false;
  return health.state() == Health::State::ok || !flights_.any_left_in(health.episode());
}

void Lane::land(std::uint64_t flight_id, std::vector<Outcome> outcomes, Instant now) {
  if (const auto flight = flights_.take(flight_id)) settle(*flight, std::move(outcomes), now);
}

void Lane::end_overdue(Instant now) {
  while (const auto flight = flights_.cancel_overdue(now)) {
    settle(*flight, std::vector(flight->batch.items.size(), flight->target->timed_out()), now);
  }
  if (!workers_) return;
  while (next_deadline() <= now) {
    end_leases({workers_->leases().first_to_end()->entry},
               {.error = "The lease ended with no word from its worker", .is_own_error = true}, now);
  }
}

Instant Lane::next_deadline() const {
  const Lease* lease = workers_ ? workers_->leases().first_to_end() : nullptr;
  return lease != nullptr ? lease->until : flights_.next_deadline();
}

void Lane::resume_leases() {
  if (workers_) workers_->resume_leases(flight_of({}, services_.store.clock().now()), backlog(), delay());
}

void Lane::end_leases(const std::vector<Seq>& entries, const Outcome& outcome, Instant now) {
  Leases& leases = workers_->leases();
  std::vector<std::uint64_t> ended;
  ended.reserve(entries.size());
  // All go first, so that each note is journaled once.
  for (const Seq entry : entries) {
    ended.push_back(leases.find(entry)->flight);
    leases.remove(entry);
  }
  for (const std::uint64_t flight : ended) land(flight, {outcome}, now);
}

void Lane::recall(Seq entry) {
  if (workers_) workers_->leases().remove(entry);
  if (const auto flight = flights_.cancel_carrier_of(entry)) take_back(*flight);
}

void Lane::settle(const Flight& flight, std::vector<Outcome> outcomes, Instant now) {
  outcomes.resize(flight.batch.items.size(), {.error = "The sink gave no result for this delivery"});
  for (Outcome& outcome : outcomes) {
    flight.target->make_fit_to_keep(outcome);
    if (!flight.drops_reply) continue;
    outcome.excerpt.clear();
    if (outcome.error_may_quote()) outcome.error = erased_error;
  }
  metrics_->request_time.observe(now - flight.left_at);
  prompt_ = now - flight.left_at < prompt_within;
  // A sink's notes must never be saved later than the outcomes that they go with.
  journal_notes();
  batch_wait_.look_again();

  const BoxClock& clock = services_.store.clock();
  const OutcomeRecorder::Ground ground{destination(), pace_.health(),   recovery_,
                                       *queue_,       backlog(),        *metrics_,
                                       clock,         services_.random, dead_saved_ + dead_unsaved_ > 0};
  OutcomeRecorder::Result result = OutcomeRecorder(ground, flight, now).settle(outcomes);
  dead_unsaved_ += result.dead_letters;
  finish_giving_up(flight);
  if (!result.deferral.empty() || !result.last_error.summary.empty()) deferral_ = std::move(result.deferral);
  // No delivery waits for a retry because of a link that was down.
  if (!result.last_error.summary.empty() && result.report.verdict != Verdict::unreachable) {
    latest_error_ = std::move(result.last_error);
  }
  if (result.began_hold) last_hold_ = {now, flights_.made()};

  const Health::State before = pace_.health().state();
  pace_.observe(result.report, now, clock.wall());
  // The clock is too coarse to tell that a request left before a hold that began in the same millisecond.
  const bool left_before_hold = flight.left_at == last_hold_.first && flight.id <= last_hold_.second;
  const Instant left_at = left_before_hold ? flight.left_at - 1ms : flight.left_at;
  recovery_.observe({result.report.verdict, left_at, result.early, before, pace_.health().state(),
                     !flight.batch.has_content, pace_.opens_at(now), !workers_},
                    destination().retry, now);
}

void Lane::finish_giving_up(const Flight& flight) {
  for (const Batch::Item& item : flight.batch.items) {
    const auto owed = item.given_up != Drop::none ? backlog().owed().find(item.seq) : std::nullopt;
    if (owed) give_up(*owed, item.given_up);
  }
}

void Lane::take_back(const Flight& flight) {
  for (Claim* claim : flight.batch.claims) backlog().put_back(*claim);
  finish_giving_up(flight);
}

void Lane::abandon() {
  if (workers_) return;
  for (const Flight& flight : flights_.cancel_all()) take_back(flight);
}

void Lane::discard(const Owed& owed) {
  recall(owed.seq);
  if (backlog().owed().find(owed.seq)) backlog().discard(owed);
  ++metrics_->discarded;
  room_wanted_ = 0;
}

void Lane::give_up(const Owed& owed, Drop why) {
  if (workers_) workers_->give_up_afterwards(owed.seq, why);
  if (flights_.give_up_afterwards(owed.seq, why)) return queue_->journal({id(), Settled{owed.seq, true, why}});
  backlog().give_up(owed, why);
  if (why == Drop::erased) ++metrics_->discarded;
  room_wanted_ = 0;
}

void Lane::unsuspend() {
  expect(is_suspended(), "a suspension ends once");
  --suspensions_;
}

void Lane::end_waits() {
  pace_.end_wait();
  wake(true);
  stop_filling();
  if (tally().due() == 0) idle_since_ = Instant() - failing_while_idle;
}

void Lane::stop_filling() { batch_wait_.flush(services_.store.clock().now()); }

void Lane::wake(bool asked) {
  recovery_.begin_wake(asked);
  batch_wait_.look_again();
  if (backlog_ != nullptr) backlog_->wake(recovery_.wake());
}

void Lane::note_success() {
  const BoxClock& clock = services_.store.clock();
  const bool failing = pace_.health().state() == Health::State::failing;
  if (failing) pace_.observe({.verdict = Verdict::delivered}, clock.now(), clock.wall());
  if (failing || tally().held > 0) wake(true);
}

void Lane::drop_replies(const std::set<SubjectMark>& subjects) {
  flights_.drop_replies(subjects);
  if (workers_) workers_->drop_replies(subjects);
  deferral_.clear();
}

void Lane::ask_for_reconcile() {
  if (target_->sink->mirror() != nullptr) notes_->set(lane_note::reconcile, std::to_string(services_.random.next()));
}

void Lane::finish_reconcile(const std::string& need) {
  if (notes_->get(lane_note::reconcile) == need) notes_->set(lane_note::reconcile, "");
}

void Lane::count_dead_letters(std::int64_t saved, std::int64_t unsaved_change) {
  dead_saved_ = saved;
  dead_unsaved_ += unsaved_change;
}

std::string Lane::in_full(const Complaint& complaint) const {
  const auto reply =
      complaint.reply && queue_ != nullptr ? queue_->attempts().find_reply(id(), *complaint.reply) : std::nullopt;
  return reply && !reply->error.empty() ? reply->error : complaint.summary;
}

LaneState Lane::state(Instant now) const {
  const Health& health = pace_.health();
  LaneState state{.target = target_,
                  .intake = intake_,
                  .metrics = metrics_,
                  .filter_since = intake_->filter_since(),
                  .health = health.state(),
                  .failing_since = health.failing_since(),
                  .recoveries = pace_.recoveries(),
                  .paused = pace_.paused(),
                  .last_error = in_full(health.last_error()),
                  .error_summary = health.last_error().summary,
                  .tally = tally(),
                  .in_flight = flights_.deliveries(),
                  .dead = dead_saved_ + dead_unsaved_,
                  .opens_at = pace_.opens_at(now),
                  .full = full_,
                  .filling = batch_wait_.lasts_until(tally().due() - flights_.deliveries(), now).has_value(),
                  .reconcile_need = notes_->get(lane_note::reconcile).value_or(""),
                  .suspect = notes_->get(suspect_note).has_value(),
                  .notes = notes_};
  if (workers_) state.workers = workers_->state(services_.store.clock());
  state.tally.pending -= tally().delayed;
  state.tally.pending_bytes -= tally().delayed_bytes;
  if (has_lapsed(now)) {
    state.health = Health::State::ok;
    state.failing_since.reset();
  }
  if (backlog_ == nullptr) return state;
  state.oldest_at = delay().oldest_due_since(*backlog_);
  state.next_due = backlog_->next_due();
  state.held_since = backlog_->oldest_held_since();
  state.retrying = state.next_due != never || flights_.carries_retry();
  state.rejections = health.rejections();
  if (state.retrying) state.deferral = deferral_;
  if (state.last_error.empty() && state.retrying) {
    state.last_error = in_full(latest_error_);
    state.error_summary = latest_error_.summary;
  }
  return state;
}

}  // namespace outboxd
