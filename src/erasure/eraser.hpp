// Erasure. The write that asks for it removes the record, appends the *notice* and lists the erasure. Then it is
//   withdrawn  no row holds the record's values any more, no route shows them, and none is owed to anybody
//   wiped      no file holds them, and the erasure leaves the list
// Each stage goes through every `Erasable` place in turn, and can be done again from its start, so a kill loses
// nothing. A restore that brings the record back lists the erasure as *undone*, and the next start begins it again.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "base/worker.hpp"
#include "model/erasable.hpp"
#include "model/kind.hpp"
#include "store/tables/erasures.hpp"

namespace outboxd {

class Alerts;
class Dispatcher;
class ProgressSaver;
class Store;

class Eraser {
 public:
  Eraser(Store& store, Dispatcher& dispatcher, ProgressSaver& saver, Alerts& alerts, const Kinds& kinds);

  /// Returns once every erasure up to that notice is withdrawn. Callable from any thread. If it throws a `Problem`, the
  /// steps go on with the work.
  void withdraw_through(Seq notice) EXCLUDES(withdrawing_);

  /// Returns once the erasures that a restore has undone are withdrawn again. It comes before anything is served or
  /// sent. If it throws a `Problem`, call it again.
  void apply_undone() EXCLUDES(withdrawing_);

  /// One step of whatever is left. Returns how long to wait. One thread at a time.
  Duration run_once() EXCLUDES(withdrawing_);
  /// How many are not wiped yet, or were when that could last be read. Callable from any thread.
  std::int64_t pending();
  /// Rung when there is a new erasure to wipe.
  Bell& bell() { return bell_; }
  /// Makes a withdrawal under way throw.
  void stop() { stopping_ = true; }

 private:
  /// One pass over the files, for the erasures that were withdrawn before it began.
  struct Pass {
    Erasure erasure;
    std::size_t places_begun;
    std::unique_ptr<Erasable::Wipe> wipe;
  };

  void withdraw_all_through(Seq notice) EXCLUDES(withdrawing_);
  Erasure load(ErasureStage stage) const;
  std::vector<Seq> find_events(const Erasure& erasure) const;
  WipeStep step() EXCLUDES(withdrawing_);
  /// Null once nothing is left of what was hindered.
  void note_hindrance(const char* why);

  Store& store_;
  ProgressSaver& saver_;
  Alerts& alerts_;
  /// In the order in which they are gone through.
  std::vector<std::shared_ptr<const Erasable>> places_;
  /// Erasures that come while one is withdrawn wait here, and then share a search.
  Mutex withdrawing_;
  std::optional<Pass> pass_;
  Instant hindered_since_ = never;
  std::atomic<std::int64_t> last_counted_ = 0;
  std::atomic<bool> stopping_ = false;
  Bell bell_;
};

}  // namespace outboxd
