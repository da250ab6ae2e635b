#include "delivery/policy/health.hpp"

#include <algorithm>

#include "json/writer.hpp"

namespace outboxd {
namespace {

constexpr int faults_to_fail = 5;
constexpr Duration probe_interval_first = 1s;
constexpr Duration probe_interval_max = 1min;

}  // namespace

Health Health::from_json(JsonView json) {
  const auto whole = [&](std::string_view name) { return json[name].integer().value_or(0); };
  Health health;
  health.state_ = static_cast<State>(whole("state"));
  if (health.state_ != State::ok) health.failing_since_ = WallTime(Duration(whole("since")));
  health.last_error_.summary = json["error"].string();
  if (json.find("reply_entry"))
    health.last_error_.reply = {Seq{whole("reply_entry")}, static_cast<int>(whole("reply_try"))};
  health.not_before_ = Instant(Duration(whole("not_before")));
  health.faults_in_a_row_ = static_cast<int>(whole("faults"));
  health.rejections_ = whole("rejections");
  health.probing_ = json["probing"].is_true();
  health.probes_ = static_cast<int>(whole("probes"));
  health.scout_ = json["scout"].string();
  health.cooldown_start_ = Instant(Duration(whole("cooldown_start")));
  return health;
}

JsonText Health::to_json() const {
  JsonWriter out;
  out.begin_object().field("state", state_).field("since", millis(failing_since_.value_or(WallTime())));
  if (const auto& reply = last_error_.reply)
    out.field("reply_entry", reply->entry).field("reply_try", reply->try_number);
  out.field("error", last_error_.summary).field("not_before", millis(not_before_)).field("faults", faults_in_a_row_);
  out.field("probing", probing_).field("probes", probes_).field("scout", scout_).field("rejections", rejections_);
  return out.field("cooldown_start", millis(cooldown_start_)).end_object().take_json();
}

Health::Pick Health::pick(Instant now, const Rules& rules) const {
  if (state_ == State::ok) return Pick::any;
  if (state_ == State::throttled) return now < cooldown_start_ + rules.cooldown ? Pick::scout : Pick::tried_longest_ago;
  if (!probing_) return Pick::never_tried_first;
  return probes_ % 2 == 1 ? Pick::newest : Pick::tried_longest_ago;
}

void Health::observe(const Report& report, Instant now, WallTime wall, const Rules& rules) {
  if (report.verdict == Verdict::deferred) {
    // Probes and scouts ignore due times, so without a pause they would spin on a delivery that we hold back ourselves.
    if (state_ == State::throttled || probing_) not_before_ = std::max(not_before_, now + probe_interval_first);
    if (state_ == State::throttled) scout_.clear();
    if (probing_) ++probes_;
    return;
  }
  if (report.verdict == Verdict::throttled) {
    observe_throttled(report, now, wall, rules);
    return;
  }
  if (state_ == State::throttled) {
    if (report.episode != episode_) return;
    reset();
  }
  if (report.verdict == Verdict::delivered) {
    reset();
    return;
  }
  last_error_ = report.error;
  rejections_ += report.rejections;
  observe_fault(report, now, wall, rules);
}

void Health::observe_throttled(const Report& report, Instant now, WallTime wall, const Rules& rules) {
  last_error_ = report.error;
  const bool began = state_ != State::throttled;
  if (began) enter(State::throttled, wall);
  if (began || report.episode == episode_) {
    if (began || scout_ != report.group || now >= cooldown_start_ + rules.cooldown) cooldown_start_ = now;
    scout_ = report.group;
  }
  not_before_ = std::max(not_before_, report.due);
}

void Health::observe_fault(const Report& report, Instant now, WallTime wall, const Rules& rules) {
  const bool link_fault = report.verdict == Verdict::unreachable || report.verdict == Verdict::unavailable;
  if (state_ == State::ok) {
    if (report.first_attempt) {
      faults_in_a_row_ = link_fault || report.verdict == Verdict::failed ? faults_in_a_row_ + 1 : 0;
    }
    if (report.verdict != Verdict::unreachable && faults_in_a_row_ < faults_to_fail) return;
    enter(State::failing, wall);
  } else if (report.episode != episode_ && (probing_ || !link_fault)) {
    return;
  }
  probing_ = link_fault;
  if (!probing_) return;
  not_before_ =
      now + std::min({probe_interval_first * (1 << std::min(probes_, 6)), probe_interval_max, rules.retry_cap});
  ++probes_;
}

void Health::enter(State state, WallTime wall) {
  const WallTime since = failing_since_.value_or(wall);
  Complaint error = std::move(last_error_);
  reset();
  ++episode_;
  state_ = state;
  failing_since_ = since;
  last_error_ = std::move(error);
}

void Health::reset() {
  const int episode = episode_;
  *this = Health();
  episode_ = episode;
}

}  // namespace outboxd
