#include "replica/dating.hpp"

#include <algorithm>
#include <optional>

namespace outboxd {
namespace {

constexpr Duration leap_least = 366 * 24h;

/// Its offsets are from the line's own running time, since box time may start again after a restore.
struct Run {
  /// The places in the line of its first object, and of the next run's.
  std::size_t begin = 0;
  std::size_t end = 0;
  /// The box's estimate, unless it is believed.
  Duration offset{};
  bool is_believed = false;
  bool is_doubted = false;
  /// Where it has leapt, the offset before that.
  std::optional<Duration> before_leap;
  /// Those of the nearest runs that are not doubted.
  std::optional<Duration> floor;
  std::optional<Duration> ceiling;
};

class Dater {
 public:
  explicit Dater(std::span<const ObjectName* const> line) : line_(line) {
    find_runs();
    doubt_contradicted();
    find_bounds();
  }

  std::vector<Dating> dates() const {
    std::vector<Dating> dates;
    dates.reserve(line_.size());
    WallTime last_known;
    for (const Run& run : runs_) {
      for (std::size_t at = run.begin; at < run.end; ++at) {
        if (run.is_doubted) {
          dates.push_back(bounds_of(run, at));
          continue;
        }
        // A run may begin within the grace before the last one ended, and is still the later.
        last_known = std::max(last_known, time_of(run, at));
        dates.push_back({last_known, last_known, last_known});
      }
    }
    return dates;
  }

 private:
  Duration offset_at(std::size_t at) const { return line_[at]->time.time_since_epoch() - running_[at]; }

  WallTime time_of(const Run& run, std::size_t at) const {
    const bool is_step = std::chrono::abs(run.offset - offset_at(at)) >= Timeline::noise;
    return is_step ? WallTime(running_[at] + run.offset) : line_[at]->time;
  }

  void find_runs() {
    std::optional<Duration> credible;
    for (std::size_t at = 0; at < line_.size(); ++at) {
      const ObjectName& name = *line_[at];
      // A name of format 8 has only its time, so it is a run by itself.
      const bool goes_on = at > 0 && name.run != 0 && name.run == line_[at - 1]->run;
      const Duration elapsed = goes_on ? std::max(0ms, name.instant - line_[at - 1]->instant) : 1ms;
      running_.push_back((at > 0 ? running_.back() : 0ms) + elapsed);
      if (!goes_on) runs_.push_back({.begin = at});
      if (name.doubts_last_run && runs_.size() > 1) runs_[runs_.size() - 2].is_doubted = true;
      Run& run = runs_.back();
      run.end = at + 1;
      const bool is_believed = !name.is_estimated && name.time >= Timeline::first_release;
      if (is_believed || !run.is_believed) run.offset = offset_at(at);
      if (!is_believed) continue;
      run.is_believed = true;
      run.before_leap = credible && run.offset - *credible > leap_least ? credible : std::nullopt;
      if (!run.before_leap) credible = run.offset;
    }
    for (Run& run : runs_) run.is_doubted = run.is_doubted || !run.is_believed || run.before_leap;
  }

  /// The last run is believed against those before it, as it is by its box. Where the calendar went back and came
  /// forward again, either may have been wrong: the run before the dip, or the one in it.
  void doubt_contradicted() {
    std::vector<Run*> claims;
    for (Run& run : runs_) {
      if (!run.is_doubted) claims.push_back(&run);
    }
    if (claims.empty()) return;
    const Duration last = claims.back()->offset;
    Duration lowest = last;
    for (std::size_t place = claims.size(); place-- > 0;) {
      Run* run = claims[place];
      run->is_doubted = run->offset > lowest + Timeline::grace;
      lowest = std::min(lowest, run->offset);
    }
    std::optional<Duration> highest;
    for (Run* run : claims) {
      if (highest && run->offset < *highest - Timeline::grace) run->is_doubted = true;
      if (run->offset <= last + Timeline::grace) highest = std::max(highest.value_or(run->offset), run->offset);
    }
  }

  void find_bounds() {
    std::optional<Duration> known;
    for (Run& run : runs_) {
      run.floor = known;
      if (!run.is_doubted) known = run.offset;
    }
    known.reset();
    for (std::size_t place = runs_.size(); place-- > 0;) {
      Run& run = runs_[place];
      run.ceiling = known;
      if (!run.is_doubted) known = run.offset;
    }
  }

  Dating bounds_of(const Run& run, std::size_t at) const {
    const WallTime latest = run.ceiling ? WallTime(running_[at] + *run.ceiling) : WallTime::max();
    const WallTime own = time_of(run, at);
    WallTime earliest = own <= latest ? own : WallTime();
    if (const auto floor = run.floor ? run.floor : run.before_leap) {
      earliest = std::min(WallTime(running_[at] + *floor), latest);
    }
    return {earliest, latest, std::clamp(own, earliest, latest)};
  }

  std::span<const ObjectName* const> line_;
  /// For each object, the running time since the first that the names prove.
  std::vector<Duration> running_;
  std::vector<Run> runs_;
};

}  // namespace

std::vector<Dating> date_objects(std::span<const ObjectName* const> line) { return Dater(line).dates(); }

WallTime corrected_time(const ObjectName& name, const Timeline& timeline) {
  const WallTime corrected = name.run != 0 ? timeline.wall_at(name.instant) : name.time;
  return std::chrono::abs(corrected - name.time) < Timeline::noise ? name.time : corrected;
}

}  // namespace outboxd
