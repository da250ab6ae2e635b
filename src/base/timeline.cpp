#include "base/timeline.hpp"

#include <algorithm>
#include <limits>
#include <span>
#include <utility>

namespace outboxd {
namespace {

using std::chrono::abs;

/// A box may lie on a shelf for years, but a calendar that is this far ahead has to settle first.
constexpr Duration credible_max = 10 * Timeline::year;
/// The same, for a box that knows only the date of the first release.
constexpr WallTime first_calendar_max = Timeline::first_release + 50 * Timeline::year;
constexpr std::size_t periods_max = 512;
constexpr std::size_t periods_never_merged = 128;

Duration offset_of(WallTime time, Instant instant) { return time.time_since_epoch() - instant.time_since_epoch(); }
WallTime wall_of(Instant instant, Duration offset) { return WallTime(instant.time_since_epoch() + offset); }
bool is_possible(const Period& period) { return wall_of(period.began, period.calendar) >= Timeline::first_release; }
bool knew_the_time(const Period& period) {
  return period.is_believed() && period.stamped - period.corrected <= Timeline::year;
}

}  // namespace

Timeline::Timeline(std::vector<Period> periods, Duration settle, Instant now, WallTime calendar, WallTime last_known)
    : periods_(std::move(periods)), settle_(settle) {
  if (periods_.empty()) {
    // Its calendar of 1970 marks it as an estimate, which the first credible one replaces outright.
    const Duration estimate =
        offset_of(last_known > first_calendar_max ? first_release : std::max(last_known, first_release), now - 1ms);
    periods_.push_back(
        {.began = now - 1ms, .starts_run = true, .stamped = estimate, .corrected = estimate, .advanced = estimate});
  }
  recount();
  begin_period(now, offset_of(calendar, now), true);
  if (is_credible()) believe(now);
  observe(now, calendar);
}

bool Timeline::is_outdated(Instant now, WallTime calendar) const {
  return abs(offset_of(calendar, now) - periods_.back().calendar) >= noise || (next_change_ && now >= *next_change_);
}

void Timeline::observe(Instant now, WallTime calendar) {
  if (const Duration offset = offset_of(calendar, now); abs(offset - periods_.back().calendar) >= noise) {
    begin_period(now, offset, false);
    if (is_credible()) believe(now);
  }
  if (const auto since = doubted_since(); since && now >= *since + settle_) {
    begin_period(now, periods_.back().calendar, false);
    believe(*since);
  }
  if (is_believed()) settle_time_off(now);
  recount();
  merge_old_periods();
  next_change_ = next_change();
}

void Timeline::begin_period(Instant now, Duration calendar, bool starts_run) {
  const Period& last = periods_.back();
  periods_.push_back({.began = std::max(now, last.began + 1ms),
                      .starts_run = starts_run,
                      .calendar = calendar,
                      .stamped = last.corrected,
                      .corrected = last.corrected,
                      .advanced = last.advanced});
}

bool Timeline::is_credible() const {
  const Period& last = periods_.back();
  if (!is_possible(last)) return false;
  const Duration move = last.calendar - last.corrected;
  if (move > credible_max) return is_first_calendar();
  if (move >= -grace || is_back_from_leap()) return true;
  if (last.starts_run) return false;
  // Whoever sets the calendar may take back what it has claimed in this run, whichever run that corrected.
  const std::size_t first = start_of_run(periods_.size() - 1);
  const Duration claimed = first > 0 ? std::max(0ms, last.corrected - periods_[first - 1].stamped) : 0ms;
  Duration unsettled{};
  for (const Period& period : periods_) unsettled += period.unsettled;
  return move >= -std::min(claimed, unsettled) - grace;
}

bool Timeline::is_first_calendar() const {
  return wall_of(periods_.back().began, periods_.back().calendar) <= first_calendar_max &&
         std::ranges::none_of(std::span(periods_).first(periods_.size() - 1), &Period::is_believed);
}

/// Since when a calendar that is not believed has gone on, over however many starts, without being set back.
std::optional<Instant> Timeline::doubted_since() const {
  const auto may_settle = [&](std::size_t at) { return !periods_[at].is_believed() && is_possible(periods_[at]); };
  std::size_t first = periods_.size() - 1;
  if (!may_settle(first)) return std::nullopt;
  for (; first > 0 && may_settle(first - 1); --first) {
    const Duration move = periods_[first].calendar - periods_[first - 1].calendar;
    if (move <= -noise || move > year) break;
  }
  return periods_[first].began;
}

std::optional<Instant> Timeline::next_change() const {
  if (!is_believed()) return settles_at();
  std::optional<Instant> next;
  for (const Period& period : periods_) {
    if (period.unsettled > 0ms) next = std::min(next.value_or(never), period.unsettled_since + settle_);
  }
  return next;
}

std::optional<Instant> Timeline::settles_at() const {
  std::optional<Instant> since = doubted_since();
  for (const Period& period : periods_) {
    if (is_believed() && period.unsettled > 0ms) since = std::max(since, std::optional(period.unsettled_since));
  }
  return since ? std::optional(*since + settle_) : std::nullopt;
}

/// Takes the last period's calendar for true.
void Timeline::believe(Instant seen_at) {
  Period& last = periods_.back();
  if (is_first_calendar()) {
    shift(0, last.calendar - last.corrected);
  } else if (const Duration move = last.calendar - last.corrected; move >= 0ms) {
    move_on(first_to_correct(move), move, seen_at);
  } else {
    move_back(first_to_correct(move), -move, seen_at);
  }
  last.stamped = last.calendar;
}

/// A correction is of this run, and of those just before it that never knew the time. Nothing tells how it is shared
/// among them, so all that they did is taken to have been as late as can be.
std::size_t Timeline::first_to_correct(Duration move) const {
  std::size_t first = start_of_run(periods_.size() - 1);
  // The calendar has stood still while the box was off, so it may have done that before a short run just earlier too.
  const bool stood_still =
      move > grace && first + 1 < periods_.size() && periods_[first].is_believed() && abs(gap_before(first)) <= grace;
  const Instant recently = periods_[first].began - settle_;
  while (first > 1) {
    const std::size_t before = start_of_run(first - 1);
    const auto run = std::span(periods_).subspan(before, first - before);
    const bool is_first = std::ranges::none_of(std::span(periods_).first(before), &Period::is_believed);
    const bool knew = std::ranges::any_of(run, knew_the_time);
    const bool may_be_stale = stood_still && run.front().began > recently && abs(gap_before(before)) <= grace;
    if (knew && (is_first || !may_be_stale)) break;
    first = before;
  }
  return first;
}

/// Whether the calendar is back near where it was before a leap.
bool Timeline::is_back_from_leap() const {
  const Period& last = periods_.back();
  for (std::size_t at = periods_.size() - 1; at > 0; --at) {
    if (periods_[at].leap == 0ms && periods_[at].unsettled <= year) continue;
    const Duration past = last.calendar - periods_[at - 1].corrected;
    if (past >= -grace) return past <= year && past < last.corrected - last.calendar;
  }
  return false;
}

void Timeline::move_on(std::size_t first, Duration move, Instant seen_at) {
  shift(first, move);
  if (move > grace) {
    periods_[first].unsettled += move;
    periods_[first].unsettled_since = seen_at;
  }
  // A calendar that was set back, and is now past where it was, may have been wrong in between.
  for (std::size_t dip = first; dip-- > 1;) {
    const Duration depth = -gap_before(dip);
    if (depth < noise) continue;
    const Duration level = periods_[dip - 1].corrected;
    if (periods_[first - 1].corrected >= level || periods_[first].corrected < level - grace) continue;
    const Duration raise = std::clamp(gap_before(first), 0ms, depth);
    for (std::size_t at = dip; at < first; ++at) periods_[at].corrected += raise;
  }
}

/// It takes back unsettled time off first, the latest before the earlier, and leaps too if it is as large as one.
void Timeline::move_back(std::size_t first, Duration move, Instant seen_at) {
  for (std::size_t at = periods_.size(); at-- > 0 && move > 0ms;) {
    Period& period = periods_[at];
    if (move > year / 2) period.unsettled += std::exchange(period.leap, 0ms);
    const Duration taken = std::min(move, period.unsettled);
    period.unsettled -= taken;
    if (taken > grace) period.unsettled_since = seen_at;
    shift(at, -taken);
    move -= taken;
  }
  shift(first, -move);
}

void Timeline::shift(std::size_t first, Duration move) {
  for (Period& period : std::span(periods_).subspan(first)) period.corrected += move;
}

void Timeline::settle_time_off(Instant now) {
  for (std::size_t at = 0; at < periods_.size(); ++at) {
    Period& period = periods_[at];
    if (period.unsettled == 0ms || now < period.unsettled_since + settle_) continue;
    if (std::min(period.unsettled, gap_before(at)) > year) period.leap += period.unsettled;
    period.unsettled = 0ms;
  }
}

void Timeline::recount() {
  const std::vector<Duration> before = std::exchange(counted_, {});
  const Duration leapt_before = std::exchange(leapt_, 0ms);
  Duration uncounted{};
  for (const Period& period : periods_) {
    uncounted += period.unsettled + period.leap;
    leapt_ += period.leap;
    counted_.push_back(period.corrected - uncounted);
  }
  if (before.empty()) return;
  const Duration moved = counted_.back() - before.back();
  Duration advance = std::max({0ms, moved, moved + leapt_ - leapt_before});
  for (std::size_t at = 0; at < before.size(); ++at) advance = std::max(advance, moved - (counted_[at] - before[at]));
  periods_.back().advanced += advance;
}

/// Two become one with the later of their offsets, so nothing grows older by it. They are those that lose least by
/// that.
void Timeline::merge_old_periods() {
  while (periods_.size() > periods_max) {
    const auto loss = [&](std::size_t at) {
      if (periods_[at].leap + periods_[at].unsettled > 0ms) return std::numeric_limits<double>::max();
      return seconds(abs(gap_before(at))) * seconds(periods_[at].began - periods_[at - 1].began);
    };
    std::size_t least = 1;
    for (std::size_t at = 2; at < periods_.size() - periods_never_merged; ++at) {
      if (loss(at) < loss(least)) least = at;
    }
    const Period later = periods_[least];
    periods_.erase(periods_.begin() + static_cast<std::ptrdiff_t>(least));
    Period& merged = periods_[least - 1];
    merged.corrected = std::max(merged.corrected, later.corrected);
    merged.leap += later.leap;
    merged.unsettled += later.unsettled;
    if (later.is_believed()) merged.calendar = merged.stamped = std::min(merged.stamped, later.stamped);
    counted_.clear();
    recount();
  }
}

Instant Timeline::run_began() const { return periods_[start_of_run(periods_.size() - 1)].began; }

WallTime Timeline::wall_at(Instant instant) const { return wall_of(instant, periods_[period_at(instant)].corrected); }

Instant Timeline::instant_of(WallTime stamp, Instant now) const {
  // For a stamp that falls into no period.
  Instant next = now;
  Instant end = now;
  for (std::size_t at = periods_.size(); at-- > 0; end = periods_[at].began - 1ms) {
    const Period& period = periods_[at];
    const Instant instant(stamp.time_since_epoch() - period.stamped);
    if (instant > end + noise) continue;
    // An estimate goes on from the last stamp before it, and does not drift as a calendar does.
    const Duration drift = period.is_believed() ? noise : 0ms;
    if (instant >= period.began - drift) return std::min({std::max(instant, period.began), end, now});
    next = std::min(period.began, now);
  }
  const Period& first = periods_.front();
  const Instant earlier(stamp.time_since_epoch() - first.corrected);
  return stamp >= first_release && earlier < first.began && next == first.began ? earlier : next;
}

Instant Timeline::end_of(Instant since, Duration length) const { return since + length - off_since(period_at(since)); }

Instant Timeline::arrival_of(WallTime time, Instant named_at) const {
  Duration offset = counted_.back();
  for (std::size_t at = 0; leapt_ > 0ms && at < periods_.size(); ++at) {
    // Only a time that was named by the calendar after a leap goes by that calendar.
    const Period& period = periods_[at];
    if (named_at >= period.began && time > wall_of(period.began, period.corrected - period.leap / 2))
      offset += period.leap;
  }
  return Instant(time.time_since_epoch() - offset);
}

bool Timeline::had_come(WallTime time, Instant named_at) const {
  for (std::size_t at = period_at(named_at); at + 1 < periods_.size(); ++at) {
    if (wall_of(periods_[at + 1].began, counted_[at]) > time) return true;
  }
  return false;
}

Instant Timeline::cutoff(Duration age, Instant now) const {
  for (std::size_t at = 0;; ++at) {
    const Instant cutoff = now - age + off_since(at);
    if (at + 1 < periods_.size() && cutoff >= periods_[at + 1].began) continue;
    return at == 0 ? cutoff : std::max(cutoff, periods_[at].began);
  }
}

std::size_t Timeline::period_at(Instant instant) const {
  const auto after = std::ranges::upper_bound(periods_, instant, {}, &Period::began);
  return static_cast<std::size_t>(std::max<std::ptrdiff_t>(after - periods_.begin() - 1, 0));
}

std::size_t Timeline::start_of_run(std::size_t period) const {
  while (period > 0 && !periods_[period].starts_run) --period;
  return period;
}

Duration Timeline::gap_before(std::size_t period) const {
  return period == 0 ? 0ms : periods_[period].corrected - periods_[period - 1].corrected;
}

Duration Timeline::off_since(std::size_t period) const {
  // Each start adds a millisecond of box time, which a start that follows at once makes up for here.
  return std::max(-noise, counted_.back() - counted_[period]);
}

}  // namespace outboxd
