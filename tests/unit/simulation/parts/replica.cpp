// The replica in a folder, behind a link that breaks: each moment restores as it was, and `ok` means restorable.
#include <algorithm>
#include <filesystem>

#include "replica/recall.hpp"
#include "store/tables/counters.hpp"
#include "support/replica_rig.hpp"
#include "unit/simulation/moments.hpp"
#include "unit/simulation/restoring.hpp"

namespace outboxd::test {
namespace {

using Link = Remote::Link;

class Replica final : public Part {
 public:
  explicit Replica(World& world) : Part(world) {
    settings_.every = 1s;
    settings_.keep = dice_.one_of<Duration>({10min, 6h, 7 * 24h});
    remote_.on_put = [this](const std::string& name) { moments_.note_put(name); };
  }

  std::vector<Action> actions() override {
    const auto if_on = [this](void (Replica::*action)()) {
      return [this, action] {
        if (is_on_) (this->*action)();
      };
    };
    return {{"ship", 35, if_on(&Replica::ship)},
            {"prune the replica", 6, if_on(&Replica::prune)},
            {"change the link", 6, if_on(&Replica::change_link)},
            {"check the replica", 3, if_on(&Replica::check_status)},
            {"restore the replica", 6, if_on(&Replica::restore_and_start)},
            {"misdate the replica", 3, if_on(&Replica::misdate)},
            {"empty the replica", 1, if_on(&Replica::empty)},
            {"outlast the replica", 1, if_on(&Replica::outlast)}};
  }

  void on_start() override {
    if (!is_on_) return;
    replicator_.emplace(*box_.store, box_.engine->alerts(), box_.random, settings_, remote_.keys,
                        [this](const ObjectStore::Stop& /*stop*/) { return remote_.open(); });
  }

  void before_stop(Rig::Stop how) override {
    if (replicator_ && how == Rig::Stop::clean) upload([&] { replicator_->stop(3s); });
    replicator_.reset();
  }

  void before_restore(RestoreRequest& request, Knowledge& known) override {
    if (!is_on_ || (!request.fetch && remote_.link == Link::down)) return;
    if (!request.fetch) restored_.reset();
    request.recall = [this](const std::string& lineage) {
      return recall_past(*remote_.open_directly(), remote_.keys, {lineage, restored_});
    };
    known.add(known_);
  }

  void on_restore(bool is_in_place) override {
    // The replica cannot tell such a box from a second one.
    may_conflict_ |= !std::exchange(restored_, std::nullopt) && !is_in_place;
    current_.reset();
  }

  bool rescue() override { return is_on_ && restore(); }

  void heal() override { remote_.link = Link::up; }

  void judge() override {
    if (!is_on_) return;
    catch_up();
    const ReplicaStatus status = replicator_->status();
    world_.journal.demand(status.state == "ok" || (status.conflict && may_conflict()), "the replica stays {}: {}",
                          status.state, status.conflict.value_or(status.last_error.value_or("")));
    if (dice_.one_in(3)) check_status();
  }

 private:
  bool may_conflict() const { return may_conflict_ || world_.memory.has_been_harmed; }

  bool is_caught_up() const {
    const ReplicaStatus status = replicator_->status();
    return status.state == "ok" && status.lag == 0ms;
  }

  void upload(const std::function<void()>& work) {
    world_.read_outbox();
    moments_.add({world_.books, {box_.store->writer().last_seq(), {}}, world_.calendar.truth()});
    world_.attempt(work);
    moments_.end_step(box_.store->writer().last_seq());
    for (const std::string& path : remote_.files()) objects_.try_emplace(path, world_.calendar.truth());
    if (world_.is_in_doubt() || !is_caught_up()) return;
    current_ = moments_.versions().size() - 1;
    known_.add(world_.books.known);
  }

  void ship() {
    box_.clock.advance(settings_.every);
    const auto puts = remote_.puts;
    const auto failures = remote_.failures;
    upload([&] {
      for (int step = dice_.one_in(4) ? 1 : 20; step > 0 && replicator_->ship() == 0ms; --step) {
      }
      replicator_->watch();
    });
    const ReplicaStatus status = replicator_->status();
    world_.journal.note("ship {} objects: {} {}", remote_.puts - puts, status.state, status.last_error.value_or(""));
    world_.journal.demand(status.state != "ok" || remote_.failures == failures,
                          "the replica is ok, and its last try failed");
    // What it has just copied may be damaged.
    if (world_.is_in_doubt() && remote_.puts > puts && dice_.one_in(2)) check_status();
  }

  void catch_up() {
    for (int round = 0; round < 4; ++round) {
      ship();
      if (is_caught_up()) return;
      world_.wait(5min, 1);
    }
  }

  void change_link() {
    remote_.link = dice_.one_in(2) ? Link::up : static_cast<Link>(dice_.below(5));
    world_.journal.note("the link to the replica is in state {}", static_cast<int>(remote_.link));
  }

  void prune() {
    world_.journal.note("prune the replica");
    world_.attempt([&] { replicator_->prune(); });
    std::erase_if(objects_, [&](const auto& object) {
      if (path_exists(object.first)) return false;
      world_.journal.demand(world_.calendar.may_have_passed(object.second, settings_.keep), "{} was pruned early",
                            name_of_object(object.first));
      return true;
    });
  }

  /// A moment that was uploaded under a wrong calendar is found by its true time, once that is put right.
  void misdate() {
    Calendar& calendar = world_.calendar;
    if (!world_.has_bad_clock || !calendar.is_right() || may_conflict_ || world_.is_in_doubt() || box_.has_lacked_room)
      return;
    const auto write_and_ship = [&] {
      world_.act("number");
      catch_up();
      box_.clock.advance(2 * Timeline::noise);
      return is_caught_up();
    };
    remote_.link = Link::up;
    world_.act("set the calendar");
    if (!write_and_ship()) return;
    const auto wanted = current_;
    const WallTime at = calendar.truth() - Timeline::noise;
    while (!calendar.is_right()) world_.act("set the calendar");
    // The box may have had to take an earlier error for true.
    if (!write_and_ship() || calendar.may_have_passed(calendar.truth(), 1s)) return;
    world_.journal.note("the replica is tried at {}", format_time(at));
    try {
      fetch(world_.new_path(), at, wanted);
    } catch (const Problem& problem) {
      world_.journal.note("that is refused: {}", problem.what());
    }
  }

  /// The box finds out at its next upload.
  void empty() {
    if (world_.is_in_doubt() || box_.has_lacked_room) return;
    world_.journal.note("the replica's objects are lost");
    for (const std::string& path : remote_.files()) remove_path(path);
    objects_.clear();
    current_.reset();
    known_ = {};
    remote_.link = Link::up;
    world_.act("number");
    catch_up();
    check_status();
  }

  /// Nothing stays for much longer than twice `keep`, so neither does an erased record.
  void outlast() {
    if (may_conflict() || box_.has_lacked_room || settings_.keep > 6h) return;
    remote_.link = Link::up;
    catch_up();
    const auto old = objects_;
    for (int round = 0; round < 4; ++round) {
      world_.act("number");
      world_.wait(settings_.keep + 13h, 2);
      catch_up();
      prune();
    }
    for (const auto& [path, seen] : old) {
      world_.journal.demand(!path_exists(path) || !world_.calendar.must_have_passed(seen, 2 * settings_.keep + 24h),
                            "{} is never pruned", name_of_object(path));
    }
  }

  std::string name_of_object(const std::string& path) const { return path.substr(remote_.folder.path().size()); }

  /// Makes the moment's database at `path`, and returns the books that it must match. It must be no older than the
  /// version `least`.
  std::pair<RestoredMoment, const Books*> fetch(const std::string& path, std::optional<WallTime> at,
                                                std::optional<std::size_t> least) {
    const RestoredMoment restored = fetch_database(*remote_.open_directly(), remote_.keys, {.path = path, .at = at});
    Database database(path, Database::Access::read_write);
    const auto match = moments_.match(restored, remote_.files(), database);
    if (!world_.journal.demand(match.has_value(), "the replica gives a database that never was, up to seq {}",
                               read_counter(database, "last_seq"))) {
      return {restored, &world_.books};
    }
    const auto& versions = moments_.versions();
    if (at) {
      const Duration past_it = versions.at(match.value().first).at - *at;
      world_.journal.demand(world_.calendar.may_have_passed(world_.calendar.truth(), past_it),
                            "the restore gave a later moment than was asked for");
    }
    if (least) {
      world_.journal.demand(match.value().last >= *least || Moments::fits(versions.at(*least), database),
                            "the replica lacks what the status said it had");
    }
    return {restored, &versions.at(match.value().last).books};
  }

  void check_status() {
    if (replicator_->status().state != "ok") return;
    world_.journal.note("the replica is ok, and is tried");
    try {
      fetch(world_.new_path(), std::nullopt, current_);
    } catch (const Problem& problem) {
      world_.journal.demand(false, "the replica is ok, and cannot be restored: {}", problem.what());
    }
  }

  void restore_and_start() {
    if (objects_.empty()) return;
    world_.stop(world_.any_stop());
    restore();
    world_.start();
  }

  bool restore() {
    if (objects_.empty()) return false;
    std::optional<WallTime> at;
    if (dice_.one_in(2)) at = dice_.among(moments_.versions()).at;
    if (at) *at += dice_.up_to(2s);
    world_.journal.note("from the replica{}", at ? ", at " + format_time(*at) : "");
    const Books* books = nullptr;
    const auto take_over = [&](const std::string& path) {
      std::tie(restored_, books) = fetch(path, at, at ? std::nullopt : current_);
      Database database(path, Database::Access::read_write);
      take_over_replica(database, restored_.value(), box_.random);
    };
    const auto refusal = restore_box(world_, {{.source = "the replica", .fetch = take_over}, [&] { return *books; }});
    if (refusal) world_.journal.demand(at || !current_, "the replica cannot be restored: {}", refusal->what());
    return !refusal;
  }

  Dice& dice_ = world_.dice;
  Box& box_ = world_.box;
  bool is_on_ = !dice_.one_in(3);
  ReplicaSettings settings_;
  Remote remote_;
  std::optional<Replicator> replicator_;
  Moments moments_;
  /// The version that a restore must give at least, since the status has said that the replica has it.
  std::optional<std::size_t> current_;
  /// Of all such versions, in any branch.
  Knowledge known_;
  /// By their paths, when they were first seen.
  std::map<std::string, WallTime> objects_;
  /// What the restore under way has fetched.
  std::optional<RestoredMoment> restored_;
  bool may_conflict_ = false;
};

const Joins<Replica> replica("replica");

}  // namespace
}  // namespace outboxd::test
