#pragma once

#include <atomic>
#include <map>
#include <optional>
#include <string>

#include "base/worker.hpp"
#include "collections/catalog.hpp"

namespace outboxd {

class IndexBuild;
class Store;

/// The file's `[collections]`.
using FileCollections = std::map<std::string, CollectionSettings>;

/// Changes collections' settings, and builds and removes their indexes. Callable from any thread. A change survives
/// power loss once it returns, and one that throws a `Problem` has changed no settings.
class Collections {
 public:
  /// Told whether the collection has settings, just before a change. It may throw.
  using Precondition = std::function<void(bool)>;

  explicit Collections(Store& store);
  ~Collections();

  /// Gives `step` a thread that repeats it.
  void start();
  /// Makes a change that is looking for duplicates give up, and ends the thread.
  void stop();

  /// Returns whether the collection had no settings. A new rule in `unique` is first tried on every record.
  bool put(const std::string& name, const CollectionSettings& settings, const Precondition& precondition)
      EXCLUDES(changing_);
  /// The records stay.
  void remove(const std::string& name, const Precondition& precondition) EXCLUDES(changing_);
  /// One that has left the file keeps its settings, which the API may then change.
  void apply_file(const FileCollections& wanted) EXCLUDES(changing_);
  void set_next_id(const std::string& name, std::int64_t number);

  /// Builds or removes a little of one index. Returns how long to wait before the next call. One call at a time.
  Duration step() EXCLUDES(changing_);

 private:
  std::shared_ptr<const Catalog> catalog();
  void declare(const std::string& name, const CollectionSettings& settings, bool from_file) REQUIRES(changing_);
  void try_unique(const std::string& name, const SortTerms& terms) REQUIRES(changing_);
  void drop_trials() REQUIRES(changing_);
  /// Takes one step, and ends `build` unless it goes on. Returns how long to pause, or nothing once the index is whole.
  std::optional<Duration> advance(std::unique_ptr<IndexBuild>& build, const std::string& name,
                                  const RecordIndex& index);
  /// Runs one step of a long job. Returns how long to pause, so that others who write get the writer for as long.
  Duration write_politely(const std::function<void(Transaction&)>& work, bool adds_data);

  Store& store_;
  Mutex changing_;
  std::atomic<bool> stopping_ = false;
  /// The outbox's end after the last step, or zero between jobs.
  std::atomic<Seq> last_seq_{};
  std::atomic<bool> has_company_ = false;
  std::atomic<int> lone_steps_ = 0;
  std::unique_ptr<IndexBuild> build_;
  Bell bell_;
  std::optional<Worker> worker_;
};

}  // namespace outboxd
