#include "delivery/erased_deliveries.hpp"

#include <fmt/core.h>

#include "delivery/discards.hpp"

namespace outboxd {
namespace {

constexpr std::size_t step_entries_max = 500;

bool error_may_quote(const Attempt& attempt) {
  return attempt.verdict != Verdict::unreachable && ErasedErrors::may_quote(attempt.error);
}

bool may_quote(const Attempt& attempt) { return !attempt.excerpt.empty() || error_may_quote(attempt); }

/// Returns true if it changed anything.
bool wipe_reply(Attempt& attempt) {
  if (!may_quote(attempt)) return false;
  if (error_may_quote(attempt)) attempt.error = ErasedErrors::stand_in;
  attempt.excerpt.clear();
  return true;
}

/// The attempts of one request are alike in all but their entry, and a moment between two looks at the calendar.
std::size_t request_of(DestinationId destination, const Attempt& attempt, Duration shift = {}) {
  return std::hash<std::string>()(fmt::format("{} {} {} {}", static_cast<std::int64_t>(destination),
                                              millis(attempt.at + shift) / 1000, attempt.duration.count(),
                                              attempt.error + attempt.excerpt));
}

}  // namespace

void give_up_erased(const Lanes& lanes, Queue& queue, std::span<const Seq> entries, ErasedErrors& errors) {
  for (const Seq entry : entries) {
    queue.attempts().revise(entry, next(entry), [&](DestinationId /*destination*/, const Attempt& attempt) {
      if (error_may_quote(attempt)) errors.add(attempt.error);
      return false;
    });
  }
  const std::vector owed(entries.begin(), entries.end());
  for (const auto& lane : lanes) {
    // A mirror's write is not cancelled, since it could still land, and after the removal that follows it.
    if (lane->destination().traits().is_mirror) {
      lane->drop_replies(entries);
    } else {
      discard_entries(*lane, queue, owed, false);
    }
    if (!errors.empty()) lane->reword_errors([&](std::string text) { return errors.taken_out_of(std::move(text)); });
  }
}

bool ReplyWipe::step(const Lanes& lanes, Queue& queue) {
  if (stage_ == Stage::noting_batches) {
    const bool more = visit_own(queue, [&](DestinationId destination, const Attempt& attempt) {
      const Lane* lane = lanes.find(destination);
      if (may_quote(attempt) && (lane == nullptr || lane->target()->shape.batch_size > 1)) {
        batches_.insert(request_of(destination, attempt));
      }
      return false;
    });
    if (!more) stage_ = batches_.empty() ? Stage::wiping_own : Stage::wiping_batches;
    return true;
  }
  if (stage_ == Stage::wiping_batches) {
    reached_ = queue.attempts().revise(reached_, seq_max, [&](DestinationId destination, Attempt& attempt) {
      return may_quote(attempt) && shared_a_request(destination, attempt) && wipe_reply(attempt);
    });
    if (reached_ == seq_max) stage_ = Stage::wiping_own;
    return true;
  }
  return visit_own(queue, [](DestinationId /*destination*/, Attempt& attempt) { return wipe_reply(attempt); });
}

bool ReplyWipe::visit_own(Queue& queue, const AttemptLog::Revise& visit) {
  const std::size_t end = std::min(entries_.size(), done_ + step_entries_max);
  for (; done_ < end; ++done_) queue.attempts().revise(entries_[done_], next(entries_[done_]), visit);
  if (done_ < entries_.size()) return true;
  done_ = 0;
  return false;
}

bool ReplyWipe::shared_a_request(DestinationId destination, const Attempt& attempt) const {
  return batches_.contains(request_of(destination, attempt, -100ms)) ||
         batches_.contains(request_of(destination, attempt, 100ms));
}

}  // namespace outboxd
