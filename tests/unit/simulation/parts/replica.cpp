// The replica in a folder, behind a link that breaks: each moment restores as it was, and `ok` means restorable.
#include <algorithm>
#include <filesystem>

#include "base/units.hpp"
#include "collections/catalog.hpp"
#include "schedule/scheduled.hpp"
#include "store/tables/counters.hpp"
#include "support/replica_rig.hpp"
#include "unit/simulation/restoring.hpp"

namespace outboxd::test {
namespace {

namespace fs = std::filesystem;
using Link = Remote::Link;

class Replica final : public Part {
 public:
  explicit Replica(World& world) : Part(world) {
    settings_.every = 1s;
    settings_.keep = dice_.one_of<Duration>({10min, 6h, 7 * 24h});
    if (!dice_.one_in(3)) place_ = std::make_unique<Place>();
  }

  std::vector<Action> actions() override {
    const auto if_there = [this](void (Replica::*action)()) {
      return [this, action] {
        if (place_) (this->*action)();
      };
    };
    return {{"ship", 35, if_there(&Replica::ship)},
            {"prune the replica", 6, if_there(&Replica::prune)},
            {"change the link", 6, if_there(&Replica::change_link)},
            {"check the replica", 3, if_there(&Replica::check_status)},
            {"restore the replica", 6, if_there(&Replica::restore_and_start)},
            {"empty the replica", 1, if_there(&Replica::empty)},
            {"outlast the replica", 1, if_there(&Replica::outlast)}};
  }

  void on_start() override {
    if (!place_) return;
    Remote& remote = place_->remote;
    replicator_.emplace(*box_.store, box_.engine->alerts(), box_.random, settings_, remote.keys,
                        [&remote](const ObjectStore::Stop& /*stop*/) { return remote.open(); });
  }

  void before_stop(Rig::Stop how) override {
    if (replicator_ && how == Rig::Stop::clean) upload([&] { replicator_->stop(3s); });
    replicator_.reset();
  }

  void on_restore(bool is_in_place) override {
    if (!place_) return;
    // The replica cannot tell such a box from a second one.
    place_->may_conflict |= !is_restoring_ && !is_in_place;
    place_->current.reset();
  }

  bool rescue() override { return place_ && restore_box_from_replica(); }

  void heal() override {
    if (place_) place_->remote.link = Link::up;
  }

  void judge() override {
    if (!place_) return;
    catch_up();
    const ReplicaStatus status = replicator_->status();
    world_.journal.demand(status.state == "ok" || (status.conflict && may_conflict()), "the replica stays {}: {}",
                          status.state, status.conflict.value_or(status.last_error.value_or("")));
    check_status();
  }

 private:
  /// The books as they were at an upload.
  struct Version {
    Books books;
    Seq last_seq;
    WallTime true_time;
  };

  struct Place {
    Remote remote;
    std::vector<Version> versions;
    /// The version that a restore must give at least, since the status has said that the replica has it.
    std::optional<std::size_t> current;
    /// When each object was first seen.
    std::map<std::string, WallTime> objects;
    bool may_conflict = false;
  };

  bool may_conflict() const { return place_->may_conflict || world_.memory.has_been_harmed; }

  void upload(const std::function<void()>& work) {
    auto& versions = place_->versions;
    world_.read_outbox();
    versions.push_back({world_.books, box_.store->writer().last_seq(), world_.calendar.truth()});
    versions.back().books.doubt.forget_debts();
    world_.attempt(work);
    for (const std::string& path : place_->remote.files()) place_->objects.try_emplace(path, world_.calendar.truth());
    const ReplicaStatus status = replicator_->status();
    if (status.state == "ok" && status.lag == 0ms && !world_.is_in_doubt()) place_->current = versions.size() - 1;
  }

  void ship() {
    box_.clock.advance(settings_.every);
    const auto puts = place_->remote.puts;
    const auto failures = place_->remote.failures;
    upload([&] {
      for (int step = dice_.one_in(4) ? 1 : 20; step > 0 && replicator_->ship() == 0ms; --step) {
      }
      replicator_->watch();
    });
    const ReplicaStatus status = replicator_->status();
    world_.journal.note("ship {} objects: {} {}", place_->remote.puts - puts, status.state,
                        status.last_error.value_or(""));
    world_.journal.demand(status.state != "ok" || place_->remote.failures == failures,
                          "the replica is ok, and its last try failed");
  }

  void catch_up() {
    for (int round = 0; round < 4; ++round) {
      ship();
      const ReplicaStatus status = replicator_->status();
      if (status.state == "ok" && status.lag == 0ms) return;
      world_.wait(5min, 1);
    }
  }

  void change_link() {
    const Link link = dice_.one_in(2) ? Link::up : static_cast<Link>(dice_.below(5));
    world_.journal.note("the link to the replica is in state {}", static_cast<int>(link));
    place_->remote.link = link;
  }

  void prune() {
    world_.journal.note("prune the replica");
    world_.attempt([&] { replicator_->prune(); });
    std::erase_if(place_->objects, [&](const auto& object) {
      if (path_exists(object.first)) return false;
      world_.journal.demand(world_.calendar.may_have_passed(object.second, settings_.keep), "{} was pruned early",
                            fs::path(object.first).filename().string());
      return true;
    });
  }

  /// The box finds out at its next upload.
  void empty() {
    if (world_.is_in_doubt() || box_.has_lacked_room) return;
    world_.journal.note("the replica's objects are lost");
    for (const std::string& path : place_->remote.files()) remove_path(path);
    place_->objects.clear();
    place_->current.reset();
    place_->remote.link = Link::up;
    world_.act("number");
    catch_up();
    check_status();
  }

  /// Nothing stays for much longer than twice `keep`, so neither does an erased record.
  void outlast() {
    if (may_conflict() || box_.has_lacked_room || settings_.keep > 6h) return;
    place_->remote.link = Link::up;
    catch_up();
    const auto old = place_->objects;
    for (int round = 0; round < 4; ++round) {
      world_.act("number");
      world_.wait(settings_.keep + 13h, 2);
      catch_up();
      prune();
    }
    for (const auto& [path, seen] : old) {
      world_.journal.demand(!path_exists(path) || !world_.calendar.must_have_passed(seen, 2 * settings_.keep + 24h),
                            "{} is never pruned", path.substr(place_->remote.folder.path().size()));
    }
  }

  /// Makes the moment's database at `path`, and returns the versions that it fits, oldest first.
  std::vector<std::size_t> fetch(const std::string& path, std::optional<WallTime> at, bool takes_over) {
    Remote& remote = place_->remote;
    const Link link = std::exchange(remote.link, Link::up);
    const std::shared_ptr<void> mend_link(nullptr, [&](void*) { remote.link = link; });
    const RestoredMoment restored = fetch_database(*remote.open(), remote.keys, {.path = path, .at = at});
    Database database(path, Database::Access::read_write);
    std::vector<std::size_t> fitting;
    for (std::size_t index = 0; index < place_->versions.size(); ++index) {
      if (fits(place_->versions[index], database)) fitting.push_back(index);
    }
    world_.journal.demand(!fitting.empty(), "the replica gives a database that never was, up to seq {}",
                          read_counter(database, "last_seq"));
    if (!at && place_->current && !fitting.empty()) {
      world_.journal.demand(fitting.back() >= *place_->current, "the replica lacks what the status said it had");
    }
    if (takes_over) take_over_replica(database, restored, box_.random);
    return fitting;
  }

  /// Every change takes a seq, but for those of the schedule and of settings.
  static bool fits(const Version& version, Database& database) {
    if (version.last_seq != Seq{read_counter(database, "last_seq")}) return false;
    const Books& books = version.books;
    if (books.doubt.holds()) return true;
    const auto catalog = Catalog::of(database);
    return database.integer("SELECT count(*) FROM scheduled") == std::ssize(books.timers) &&
           std::ranges::all_of(books.timers,
                               [&](const auto& each) {
                                 const auto found = find_scheduled(database, each.first);
                                 return found && found->data.view()["version"].integer() == each.second.version;
                               }) &&
           std::ranges::all_of(books.rules, [&](const auto& each) {
             return catalog->rules(each.first).settings.to_json() ==
                    CollectionSettings::read(JsonView::trusted(each.second.text())).to_json();
           });
  }

  void check_status() {
    if (replicator_->status().state != "ok") return;
    world_.journal.note("the replica is ok, and is tried");
    try {
      fetch(world_.new_path(), std::nullopt, false);
    } catch (const Problem& problem) {
      world_.journal.demand(false, "the replica is ok, and cannot be restored: {}", problem.what());
    }
  }

  void restore_and_start() {
    if (place_->objects.empty()) return;
    world_.stop(world_.any_stop());
    restore_box_from_replica();
    world_.start();
  }

  bool restore_box_from_replica() {
    const auto& versions = place_->versions;
    if (versions.empty()) return false;
    std::optional<WallTime> at;
    if (dice_.one_in(2)) at = dice_.among(versions).true_time + dice_.up_to(2s);
    world_.journal.note("from the replica{}", at ? ", at " + format_time(*at) : "");
    const auto current = place_->current;
    std::vector<std::size_t> fitting;
    Source source{{.source = "the replica", .fetch = [&](const std::string& path) { fitting = fetch(path, at, true); }},
                  [&] {
                    Books books = versions.at(fitting.at(fitting.size() - 1)).books;
                    if (current) books.known.add(versions.at(*current).books.known);
                    return books;
                  }};
    is_restoring_ = true;
    const auto refusal = restore_box(world_, source);
    is_restoring_ = false;
    if (refusal) {
      world_.journal.demand(at || !current, "the replica cannot be restored: {}", refusal->what());
      return false;
    }
    world_.journal.demand(!at || versions.at(fitting.front()).true_time <= *at,
                          "the restore gave a later moment than was asked for");
    return true;
  }

  Dice& dice_ = world_.dice;
  Box& box_ = world_.box;
  ReplicaSettings settings_;
  /// Null for a box with no replica.
  std::unique_ptr<Place> place_;
  std::optional<Replicator> replicator_;
  bool is_restoring_ = false;
};

const Joins<Replica> replica("replica");

}  // namespace
}  // namespace outboxd::test
