#pragma once

#include <map>
#include <set>
#include <string>

#include "unit/simulation/world.hpp"

namespace outboxd::test {

/// The far end of one destination of events: what it may be sent and in what order, and what it must end up with.
class Addressee {
 public:
  static constexpr int attempts_max = 3;

  struct Settings {
    std::string ordering = "subject";
    /// It takes only events that make a record low.
    bool takes_starts = false;
    bool shows_previous = false;
    std::optional<Duration> delay;
    /// An event overwrites its record there.
    bool replaces = false;

    /// As members of a JSON object.
    std::string fields() const;
  };

  Addressee(World& world, std::string name, Settings settings)
      : world_(world), name_(std::move(name)), settings_(std::move(settings)) {}

  const Settings& settings() const { return settings_; }

  /// Nothing is invented, altered or early, and nothing overtakes an event of its group that could still be owed.
  void check(const Send& send);
  /// An answer that `is_late` may come after the box has stopped waiting.
  void note_answer(const Send& send, Verdict verdict, bool is_late);
  /// An operator has given it up, or has tried to.
  void excuse(Seq seq);
  void check_trace(Seq seq, const DeliveryTrace& trace);
  /// For when nothing is owed any more.
  void check_nothing_lost();

 private:
  /// What has become of one event here.
  struct Fate {
    int lone_tries = 0;
    bool is_rejected = false;
    bool is_excused = false;
    bool has_arrived = false;
    /// The world's upsets when the box last heard that it had.
    std::optional<int> heard_in;

    bool may_have_died() const { return is_rejected || lone_tries >= attempts_max; }
    bool may_have_ended() const { return has_arrived || is_excused || may_have_died(); }
  };

  bool must_arrive(const Written& event) const;
  /// A silent change counts too: once that is pruned, the box cannot tell that it was not sent.
  bool is_superseded(Seq seq, const Written& event);
  void check_content(const Event& sent, const Written& event);
  void check_right_to_go(Seq seq, const Written& event);
  void check_order(Seq seq, const Written& event, const std::set<Seq>& ahead_in_batch);

  World& world_;
  std::string name_;
  Settings settings_;
  std::map<Seq, Fate> fates_;
};

}  // namespace outboxd::test
