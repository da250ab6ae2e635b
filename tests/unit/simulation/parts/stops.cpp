// Time passes, and the box is stopped, killed, cut off from its power, or loses its queue.
#include "unit/simulation/world.hpp"

namespace outboxd::test {
namespace {

class Stops final : public Part {
 public:
  using Part::Part;

  std::vector<Action> actions() override {
    return {{"wait", 50, [this] { world_.wait(dice_.up_to(4s), 2); }},
            {"wait long", 15,
             [this] {
               world_.wait(dice_.up_to(dice_.one_of<Duration>({1min, 1min, 25min, 10h})));
             }},
            {"restart", 8, [this] { world_.restart(world_.any_stop()); }},
            {"lose the queue", 2, [this] { lose_queue(); }},
            {"cut amid a commit", 4, [this] { cut_power_amid_work(); }}};
  }

 private:
  void lose_queue() {
    world_.stop(Rig::Stop::kill);
    world_.journal.note("the queue is lost");
    remove_path(world_.box.folder.queue());
    for (const auto& part : world_.parts) part->on_queue_lost();
    world_.start();
  }

  void cut_power_amid_work() {
    Box& box = world_.box;
    world_.journal.note("the power is about to go");
    box.is_dying = true;
    box.disk.cut_power_at_sync(static_cast<int>(1 + dice_.below(4)));
    for (int step = 0; step < 8 && box.disk.has_power(); ++step) {
      world_.act(world_.is_in_doubt() && dice_.one_in(2)
                     ? "repair"
                     : dice_.one_of({"put", "transaction", "number", "schedule", "erase", "wipe", "emit", "expire",
                                     "prune", "keep house", "build indexes", "ship", "post"}));
    }
    world_.restart(Rig::Stop::power_cut);
  }

  Dice& dice_ = world_.dice;
};

const Joins<Stops> stops("stops");

}  // namespace
}  // namespace outboxd::test
