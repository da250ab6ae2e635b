#include "delivery/policy/recovery.hpp"

#include <algorithm>
#include <utility>

#include "json/writer.hpp"

namespace outboxd {
namespace {

const std::string recovery_note = "lane.recovery";
/// A single failure among successes is more likely the event's than an outage.
constexpr int setbacks_of_an_outage = 2;
constexpr Duration evidence_lifetime = 1min;
/// A destination may accept one request and fall over again, which must not kill all that is held. So evidence is
/// withdrawn after five `unavailable` in a row, or a hundred `failed`, which bad events earn too.
constexpr int doubt_max = 100;
constexpr int doubt_of_unavailable = 20;
/// Many bad events look like many short outages. So that waking does not hammer the destination with them, each woken
/// try that fails puts the next wake off by this much.
constexpr Duration rest_per_vain_try = 1s;

}  // namespace

void Recovery::reread_notes() {
  const auto note = notes_->get(recovery_note);
  if (!note) return;
  const JsonView saved = JsonView::trusted(*note);
  wake_ = saved["wake"].integer().value_or(0);
  waking_ = saved["waking"].is_true();
  setbacks_ = static_cast<int>(saved["setbacks"].integer().value_or(0));
}

void Recovery::save() {
  JsonWriter out;
  out.begin_object().field("wake", wake_).field("waking", waking_).field("setbacks", setbacks_).end_object();
  notes_->set(recovery_note, out.take());
}

void Recovery::observe(const Sign& sign, const RetryPolicy& policy, Instant now) {
  const int setbacks_before = setbacks_;
  const bool failed = sign.verdict == Verdict::failed || sign.verdict == Verdict::unavailable;
  if (sign.verdict == Verdict::delivered) {
    // Without patience a woken try is spent, so only a destination that was plainly failing wakes.
    const bool was_out = sign.before == Health::State::failing ||
                         (setbacks_ >= setbacks_of_an_outage && policy.patience_in_force() > 0ms);
    wake_wanted_ = wake_wanted_ || (sign.may_wake && was_out);
    setbacks_ = 0;
    doubt_ = 0;
    if (!sign.hollow) {
      accepted_left_at_ = std::max(sign.left_at, accepted_left_at_.value_or(sign.left_at));
      evidence_until_ = sign.next_chance + evidence_lifetime;
    }
  } else if (failed && sign.early && !wake_was_asked_) {
    rest_until_ = std::min(std::max(rest_until_, now) + rest_per_vain_try, now + policy.cap);
  } else if (failed) {
    setbacks_ = std::min(setbacks_ + 1, setbacks_of_an_outage);
  }
  if (sign.after != Health::State::ok) wake_wanted_ = false;
  if (failed) doubt_ = std::min(doubt_ + (sign.verdict == Verdict::unavailable ? doubt_of_unavailable : 1), doubt_max);
  // What was accepted earlier in this millisecond left before a hold that begins now.
  if (failed && accepted_left_at_ == now) accepted_left_at_ = now - 1ms;
  if (doubt_ == doubt_max) accepted_left_at_.reset();
  // A held delivery that was deferred would otherwise be picked again and again.
  if (sign.after != Health::State::ok || sign.verdict == Verdict::deferred || sign.verdict == Verdict::gone) {
    accepted_left_at_.reset();
  }
  if (setbacks_ != setbacks_before) save();
}

std::optional<Instant> Recovery::evidence(Instant now) const {
  return now <= evidence_until_ ? accepted_left_at_ : std::nullopt;
}

void Recovery::begin_wake(bool asked) {
  ++wake_;
  waking_ = true;
  wake_wanted_ = false;
  wake_was_asked_ = asked;
  save();
}

void Recovery::end_wake() {
  if (std::exchange(waking_, false)) save();
}

}  // namespace outboxd
