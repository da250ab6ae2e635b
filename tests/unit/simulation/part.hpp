#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "backup/restore.hpp"
#include "model/event.hpp"
#include "support/rig.hpp"

namespace outboxd::test {

class World;
struct Knowledge;

/// One thing that a step of the simulation may do: a request, a duty of the box, a fault or a check.
struct Action {
  std::string name;
  /// How often it comes in an average seed, against the others.
  int weight;
  std::function<void()> run;
};

/// One feature's or one fault's share of the simulation. Parts know the world, and not each other.
class Part {
 public:
  explicit Part(World& world) : world_(world) {}
  virtual ~Part() = default;

  virtual std::vector<Action> actions() = 0;

  /// The box has started, be it for the first time.
  virtual void on_start() {}
  virtual void before_stop(Rig::Stop /*how*/) {}
  /// The box is stopped, and will start without its queue.
  virtual void on_queue_lost() {}
  /// Tells a restore where else to look, and adds what it must then know.
  virtual void before_restore(RestoreRequest& /*request*/, Knowledge& /*known*/) {}
  /// The box is stopped, and its database is another. It lies in the same folder, or elsewhere.
  virtual void on_restore(bool /*is_in_place*/) {}
  /// For an event that no request made: enters it in the books, if it is this part's.
  virtual bool explain(const Entry& /*entry*/) { return false; }
  /// For a box that refuses to start: gives it another database, if this part has one.
  virtual bool rescue() { return false; }
  /// Holds the books against the database, and where a loss excuses a difference, ends that difference. It is called at
  /// each reckoning, after each restore, and at the end.
  virtual void compare() {}

  // The end of a seed, in order.

  /// Takes this part's faults away.
  virtual void heal() {}
  /// Does what is left to do. It is called again and again, with hours between, until all parts return true.
  virtual bool settle() { return true; }
  virtual void judge() {}

 protected:
  World& world_;
};

using MakePart = std::unique_ptr<Part> (*)(World&);

/// By name, which is the order in which they are called.
std::map<std::string, MakePart>& all_parts();

/// A constant of this type makes the part one of every seed.
template <typename Joining>
struct Joins {
  explicit Joins(const char* name) {
    all_parts()[name] = [](World& world) -> std::unique_ptr<Part> { return std::make_unique<Joining>(world); };
  }
};

}  // namespace outboxd::test
