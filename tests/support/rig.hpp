#pragma once

#include <memory>
#include <string>

#include "app/engine.hpp"
#include "net/http.hpp"
#include "support/fakes.hpp"
#include "support/faulty_disk.hpp"
#include "support/mirror_servers.hpp"
#include "support/scripted_sink.hpp"

namespace outboxd::test {

/// A box on the real stores, with a clock that the test moves and steps that the test runs.
class Rig {
 public:
  /// With `with_search`, the built-in index is kept. Every fourth seed has large pages.
  explicit Rig(EngineSettings settings = {}, bool with_search = false, std::uint64_t seed = 1);
  ~Rig();

  /// Makes or replaces a scripted destination. `fields` is JSON, and may name another kind.
  void destination(const std::string& name, const std::string& fields = "{}");

  /// Stores a new version under `COLLECTION/ID`.
  Seq put(const std::string& subject);
  void remove(const std::string& subject);
  /// Stores `count` new versions of the records `things/0` to `things/SUBJECTS-1`, in turn.
  void put_many(int count, int subjects);

  /// Steps the dispatcher until it has nothing to do. Returns how long that stays so.
  Duration run_until_idle();
  enum class Duties { all, dispatch_alone };
  /// Moves the clock from one due time to the next, running the duties on the way.
  void run_for(Duration duration, Duties duties = Duties::all);
  void prune();
  /// Lets a week pass by the calendar, and runs the scrub to its end.
  void scrub();

  enum class Stop { clean, kill, power_cut };
  void stop(Stop how);
  /// Leaves the files as they are at this moment. After `Stop::kill`, SQLite has still folded its log in.
  void stop_as_it_is();
  void start();
  void restart(Stop how);
  /// A kill, after which the queue is gone.
  void lose_queue();

  Status status() { return read_status(*store, view()); }
  LaneStatus lane(const std::string& name);
  /// To the first destination that takes the event.
  DeliveryTrace trace(Seq event);
  bool has_alert(const std::string& name);
  std::int64_t count(const char* sql) { return store->readers().for_api()->integer(sql).value_or(0); }
  /// The subjects that the built-in index finds.
  std::vector<std::string> search(const std::string& words);
  const DeliveryView& view() { return engine->view(); }
  Dispatcher& dispatcher() { return engine->dispatcher(); }
  Controls& controls() { return engine->controls(); }

  TempFolder scratch;
  DataFolder folder{scratch.path()};
  FakeClock clock;
  SeededRandom random;
  FaultyDisk disk;
  std::atomic<std::int64_t> free_bytes = 100 * gib;
  /// Overrules `free_bytes`, unless it is null.
  std::function<std::int64_t()> measure_free;
  Receiver receiver;
  MirrorServers mirror_servers;
  EngineSettings settings;
  /// Answers for each destination of the kind `outboxd`, also on the thread of a reconcile.
  std::function<HttpReply(const HttpRequest&)> head_office;
  std::unique_ptr<Store> store;
  std::unique_ptr<Engine> engine;

 private:
  bool is_index_busy();

  std::int64_t page_bytes_;
  int versions_ = 0;
};

}  // namespace outboxd::test
