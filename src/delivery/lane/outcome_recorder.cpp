#include "delivery/lane/outcome_recorder.hpp"

#include <algorithm>
#include <unordered_set>

#include "base/expect.hpp"
#include "base/log.hpp"

namespace outboxd {
namespace {

using Action = NextStep::Action;

/// Of the verdicts in one request, the earliest in this list speaks for the destination.
int weight_of(Verdict verdict) {
  constexpr std::array order{Verdict::gone,        Verdict::throttled, Verdict::delivered, Verdict::unreachable,
                             Verdict::unavailable, Verdict::failed,    Verdict::rejected,  Verdict::deferred};
  return static_cast<int>(order.end() - std::ranges::find(order, verdict));
}

bool has_same_words(const Outcome& one, const Outcome& other) {
  return one.error == other.error && one.excerpt == other.excerpt;
}

Complaint complaint_of(const Outcome& outcome, const std::optional<ReplyId>& reply) {
  if (!outcome.error_may_quote()) return {outcome.error};
  const std::string status = outcome.status == 0 ? "" : fmt::format(", with status {}", outcome.status);
  return {fmt::format("The last try ended as {}{}", name_of(outcome.verdict), status), reply};
}

}  // namespace

OutcomeRecorder::Result OutcomeRecorder::settle(const std::vector<Outcome>& outcomes) {
  const auto& items = flight_.batch.items;
  expect(outcomes.size() == items.size(), "each delivery has an outcome");
  std::unordered_set<const Claim*> waiting;
  int rejections = 0;
  Health::Report& report = result_.report;
  for (std::size_t index = 0; index < items.size(); ++index) {
    const Outcome& outcome = outcomes[index];
    Claim& claim = *items[index].claim;
    if (waiting.contains(&claim)) continue;

    const auto reply = keep_reply(outcomes, index);
    const bool speaks = index == 0 || weight_of(outcome.verdict) > weight_of(report.verdict);
    if (speaks) {
      report = {outcome.verdict,          flight_.episode,
                claim.head.attempts == 0, {},
                claim.head.group,         complaint_of(outcome, reply)};
      result_.early = facts_of(claim.head).cut_short_from.has_value();
    }
    const NextStep step = settle_item(items[index], outcome, reply);
    if (speaks) report.due = step.due;
    if (step.action == Action::dead && outcome.verdict == Verdict::rejected) ++rejections;
    if (step.action != Action::done && step.action != Action::dead) waiting.insert(&claim);
  }
  for (Claim* claim : flight_.batch.claims) {
    waiting.contains(claim) ? ground_.backlog.park(*claim) : ground_.backlog.finish(*claim);
  }
  report.rejections = rejections;
  return std::move(result_);
}

TryFacts OutcomeRecorder::facts_of(const Head& head) const {
  const Health::State health = ground_.health.state();
  const auto& rate = ground_.destination.rate_limit;
  const bool early = head.attempts > 0 && head.due > flight_.left_at;
  return {.attempts = head.attempts,
          .batch_size = static_cast<int>(flight_.batch.items.size()),
          .destination_failing = health == Health::State::failing,
          .cut_short_from = early ? std::optional(head.due) : std::nullopt,
          .held_since = head.held_since,
          .destination_works =
              !ground_.recovery.is_evidence_withdrawn() && flight_.evidence >= head.held_since.value_or(never),
          .tries = head.tries,
          .held_count = ground_.backlog.tally().held,
          .rate_interval = rate ? rate->period / rate->count : 0ms};
}

std::optional<ReplyId> OutcomeRecorder::keep_reply(const std::vector<Outcome>& outcomes, std::size_t at) {
  const Outcome& outcome = outcomes[at];
  if (outcome.verdict == Verdict::deferred || (outcome.excerpt.empty() && !outcome.error_may_quote()))
    return std::nullopt;
  if (at < kept_.first) return kept_.second;
  KeptReply reply{outcome.error_may_quote() ? outcome.error : "", outcome.excerpt};
  const auto& items = flight_.batch.items;
  for (std::size_t index = at; index < items.size() && has_same_words(outcomes[index], outcome); ++index) {
    reply.subjects.push_back(items[index].subject);
  }
  kept_ = {at + reply.subjects.size(), {items[at].seq, items[at].claim->head.tries}};
  ground_.queue.attempts().keep_reply(ground_.destination.id, kept_.second, reply);
  return kept_.second;
}

NextStep OutcomeRecorder::settle_item(const Batch::Item& item, const Outcome& outcome,
                                      const std::optional<ReplyId>& reply) {
  Head& head = item.claim->head;
  expect(head.seq == item.seq, "a delivery is settled only as the head of its group");
  const TryFacts facts = facts_of(head);
  const double jitter = outcome.verdict == Verdict::delivered ? 0 : ground_.random.fraction();
  const NextStep step = decide(outcome, facts, ground_.destination.retry, now_, jitter);

  ++ground_.metrics.verdicts.at(static_cast<std::size_t>(outcome.verdict));
  if (outcome.verdict == Verdict::deferred) {
    result_.deferral = outcome.error;
  } else {
    const Complaint complaint = complaint_of(outcome, reply);
    if (!outcome.error.empty()) result_.last_error = complaint;
    ground_.queue.attempts().record(item.seq, ground_.destination.id, head.tries++,
                                    {ground_.clock.wall_at(flight_.left_at),
                                     now_ - flight_.left_at,
                                     outcome.verdict,
                                     step.attempt_spent,
                                     outcome.status,
                                     complaint.summary,
                                     {},
                                     reply});
  }
  if (step.attempt_spent) ++head.attempts;
  head.sink_state = outcome.sink_state.value_or(item.sink_state);
  head.due = step.due;
  head.behind.reset();
  result_.began_hold = result_.began_hold || (step.held_since && !head.held_since);
  head.held_since = step.held_since;
  // The halves of a woken batch are still to be woken.
  if (step.action != Action::split) head.wake = flight_.wake;

  switch (step.action) {
    case Action::done:
      ground_.metrics.delivery_time.observe(now_ - item.at);
      ground_.backlog.end_head(*item.claim, true);
      if (item.given_up != Drop::none) ground_.queue.journal({ground_.destination.id, Settled{item.seq}});
      if (ground_.has_dead_letters || result_.dead_letters > 0)
        ground_.queue.journal({ground_.destination.id, Arrived{item.seq}});
      break;
    case Action::dead: bury(item, outcome); break;
    case Action::split: head.batch_max = (facts.batch_size + 1) / 2; break;
    case Action::retry:
      if (!step.attempt_spent) break;
      ++ground_.metrics.retries;
      // It failed alone, and should not drag a batch down with it next time.
      if (outcome.whole_batch) head.batch_max = 1;
      break;
  }
  return step;
}

void OutcomeRecorder::bury(const Batch::Item& item, const Outcome& outcome) {
  if (item.given_up != Drop::none) {
    ground_.backlog.end_head(*item.claim, false);
    return ground_.queue.journal({ground_.destination.id, Settled{item.seq, true, item.given_up}});
  }
  const Head& head = item.claim->head;
  log::warn("{}: entry {} is a dead letter after {} attempts: {}", ground_.destination.name, number(item.seq),
            head.attempts, outcome.error);
  ground_.queue.journal({ground_.destination.id, DeadLetter{item.seq, flight_.cursor, head.group, head.attempts,
                                                            outcome.error, ground_.clock.wall(), head.sink_state}});
  ++ground_.metrics.dead_lettered;
  ++result_.dead_letters;
  ground_.backlog.end_head(*item.claim, false);
}

}  // namespace outboxd
