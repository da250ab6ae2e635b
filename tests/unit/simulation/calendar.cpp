#include "unit/simulation/calendar.hpp"

#include <algorithm>
#include <array>

namespace outboxd::test {
namespace {

constexpr Duration year = Timeline::year;

/// Errors are whole hours, since a change of a few minutes counts at once.
Duration in_hours(Duration duration) { return std::chrono::floor<std::chrono::hours>(duration); }

}  // namespace

Calendar::Calendar(FakeClock& clock, Random& dice, Duration settle)
    : clock_(clock),
      dice_(dice),
      settle_(settle),
      origin_(clock.wall() - clock.steady()),
      run_began_(truth()),
      right_since_(truth() - settle),
      sure_through_(truth()),
      looked_at_(truth()) {}

Duration Calendar::draw(Duration least, Duration most) {
  return least + Duration(dice_.next() % static_cast<std::uint64_t>((most - least).count() + 1));
}

std::string Calendar::step() { return !is_right() && dice_.next() % 4 > 0 ? put_right() : set_wrong(); }

std::string Calendar::set_wrong() {
  look();
  if (error() < 0ms && !is_impossible()) doubt_from_ = doubt_from_.value_or(sure_through_);
  switch (dice_.next() % 5) {
    case 0:
    case 1: set(WallTime(draw(0s, 1min))); break;
    case 2: set(truth() + in_hours(draw(1h, 14h))); break;
    case 3: set(truth() - in_hours(draw(1h, 40 * 24h))); break;
    default: set(truth() + std::array{2, 7, 72, 72}.at(dice_.next() % 4) * year);
  }
  wrong_for_ = wrong_for_.value_or(0ms);
  return "the calendar says " + format_time(clock_.wall());
}

std::string Calendar::put_right() {
  look();
  if (is_right()) return "the calendar is right";
  if (error() < 0ms && !is_impossible() && !doubt_from_) doubts_.push_back({sure_through_, run_began_});
  if (error() < 0ms && !is_impossible() && !doubt_from_ && sure_through_ < run_began_) doubt_from_ = sure_through_;
  set(truth());
  right_since_ = truth();
  return "the calendar is put right";
}

std::string Calendar::switch_off() {
  const WallTime stopped_at = clock_.wall();
  const bool is_night = dice_.next() % 3 > 0;
  end_run(is_night ? in_hours(draw(2h, 60h)) : draw(1s, 1min));
  std::string told = is_night ? "a night off; " : "a moment off; ";
  switch (dice_.next() % 8) {
    case 0:
    case 1: return told + set_wrong();
    case 2:
      if (!is_night) break;
      set(stopped_at);
      wrong_for_ = wrong_for_.value_or(0ms);
      return told + "the calendar has stood still";
    case 3: return told + "the calendar has run on";
    default: break;
  }
  set(truth());
  return told + "the calendar is right";
}

void Calendar::restart() { end_run(10ms); }

void Calendar::end_run(Duration off) {
  look();
  // No later calendar can tell the box when a run was that ended in error.
  if (wrong_for_) doubt_from_ = doubt_from_.value_or(sure_through_);
  if (!is_right() && !errors_.empty() && std::ranges::min(errors_) < 0ms) allow_for_errors();
  if (std::exchange(is_run_confirmed_, false) && !doubt_from_) sure_through_ = truth() + 1ms;
  clock_.advance(off);
  run_began_ = right_since_ = looked_at_ = truth();
}

void Calendar::forget() {
  look();
  doubt_from_ = origin_;
  allow_for_errors();
  right_since_ = truth();
}

void Calendar::look() {
  if (wrong_for_) *wrong_for_ += truth() - looked_at_;
  looked_at_ = truth();
  if (!is_right() && !is_impossible() && (errors_.empty() || errors_.back() != error())) errors_.push_back(error());
  if (wrong_for_ && *wrong_for_ >= settle_ - 1s && !is_right()) allow_for_errors();
  if (!has_settled()) return;
  wrong_for_.reset();
  errors_.clear();
  allowed_ = 0;
  if (doubt_from_) doubts_.push_back({*std::exchange(doubt_from_, std::nullopt), truth()});
}

void Calendar::allow_for_errors() {
  for (; allowed_ < errors_.size(); ++allowed_) {
    doubt_from_ = doubt_from_.value_or(sure_through_);
    const Duration size = std::chrono::abs(errors_[allowed_]);
    if (size > year) continue;
    Duration& largest = errors_[allowed_] > 0ms ? ahead_ : behind_;
    largest = std::max(largest, size);
    late_ += size;
  }
}

WallTime Calendar::mark() {
  look();
  is_run_confirmed_ = is_run_confirmed_ || truth() - run_began_ > settle_;
  return truth();
}

bool Calendar::may_have_passed(WallTime since, Duration length) {
  look();
  return truth() - since + ahead_ + behind_ >= length;
}

bool Calendar::must_have_passed(WallTime since, Duration length) {
  look();
  for (const Doubt& doubt : doubts_) {
    if (since >= doubt.from) since = std::max(since, doubt.through);
  }
  return has_settled() && truth() - since - late_ > length + Timeline::noise;
}

bool Calendar::may_have_come(WallTime time) {
  look();
  return truth() + ahead_ >= time;
}

bool Calendar::must_have_come(WallTime time) {
  look();
  return has_settled() && truth() > time + Timeline::noise;
}

}  // namespace outboxd::test
