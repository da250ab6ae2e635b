// The calendar is set wrong or right while the box runs. What it says at a start is drawn by the world.
#include "unit/simulation/world.hpp"

namespace outboxd::test {
namespace {

class WrongClock final : public Part {
 public:
  explicit WrongClock(World& world) : Part(world) { world.has_bad_clock = world.dice.one_in(2); }

  std::vector<Action> actions() override {
    return {{"set the calendar", 6, [this] { set(); }}};
  }

  void on_restore(bool /*is_in_place*/) override { world_.calendar.forget(); }

  void heal() override {
    world_.has_bad_clock = false;
    tell(world_.calendar.put_right());
  }

  void judge() override {
    world_.journal.demand(!world_.box.has_alert("clock_wrong"), "a calendar that is right is never believed");
  }

 private:
  void set() {
    if (world_.has_bad_clock) tell(world_.calendar.step());
  }

  /// A running box looks at the calendar every second.
  void tell(const std::string& change) {
    world_.journal.note("{}", change);
    world_.attempt([&] { world_.box.engine->keep_house(); });
    const bool is_impossible = world_.box.clock.wall() < Timeline::first_release;
    world_.journal.demand(!is_impossible || world_.box.has_alert("clock_wrong"), "no alert for a calendar in 1970");
  }
};

const Joins<WrongClock> wrong_clock("clock");

}  // namespace
}  // namespace outboxd::test
