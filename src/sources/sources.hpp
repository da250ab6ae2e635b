#pragma once

#include "sources/failed_messages.hpp"
#include "sources/retries.hpp"
#include "sources/running_source.hpp"
#include "sources/seen_messages.hpp"
#include "store/tables/sources.hpp"

namespace outboxd {

class Alerts;

/// The box's sources. Each change is on disk when its call returns, and each refusal is a `Problem`. Callable from any
/// thread.
class Sources {
 public:
  /// Sees the source, or null, just before a change. It may throw.
  using Precondition = std::function<void(const SourceSetup*)>;

  Sources(Store& store, Random& random, SourceKinds kinds, Alerts& alerts, Arrivals::Withdraw withdraw);
  ~Sources() { stop(); }

  /// Gives threads to `keep_house` and to the sources' steps. Tests call those instead.
  void start() EXCLUDES(changing_);
  /// Inboxes still answer.
  void stop() EXCLUDES(changing_);
  /// Follows repairs, reviews the sources, and forgets old repeats. One thread at a time. Both return how long to wait.
  Duration keep_house() EXCLUDES(changing_);
  Duration step(const std::string& name) { return named(name)->step(); }

  /// Returns whether it is new. Refuses if the collections that it begins to follow hold more of this box's own records
  /// than `at_most`, which is by default the source's field of that name.
  bool put(const std::string& name, JsonView spec, const Precondition& expected = nullptr,
           std::optional<std::int64_t> at_most = {}) EXCLUDES(changing_);
  /// Refuses if it has more failed messages than `at_most`.
  void remove(const std::string& name, std::optional<std::int64_t> at_most = {}, const Precondition& expected = nullptr)
      EXCLUDES(changing_);
  void set_paused(const std::string& name, bool paused, const Precondition& expected = nullptr) EXCLUDES(changing_);
  /// Throws what `apply_file` would refuse for the kinds or the number, and changes nothing.
  void check_file(const std::vector<Source>& wanted) const;
  /// Makes the configuration file's sources so, and pauses those that have left it.
  void apply_file(const std::vector<Source>& wanted) EXCLUDES(changing_);
  /// Gives each a new inlet, after the egress policy has changed.
  void reconnect_all() EXCLUDES(changing_);

  Retried retry(const std::string& name, const FailedChoice& choice, const Precondition& expected = nullptr)
      EXCLUDES(changing_);
  std::int64_t discard(const std::string& name, const FailedChoice& choice, const Precondition& expected = nullptr)
      EXCLUDES(changing_);

  /// `POST /v1/inbox/{name}`
  Reply answer(const std::string& name, Request& request) const;

  /// By name. It also brings their alerts up to date.
  std::vector<SourceStatus> review() EXCLUDES(reviewing_);
  /// By name, without those whose settings cannot be used.
  std::vector<SourceSetup> list() const;
  /// Throws `not_found`.
  SourceSetup setup_of(const std::string& name) const { return named(name)->setup(); }
  const SourceKinds& kinds() const { return kinds_; }

 private:
  using Running = std::shared_ptr<RunningSource>;

  std::map<std::string, Running> all() const EXCLUDES(mutex_);
  /// Null if there is none, where `named` throws.
  Running find(const std::string& name) const EXCLUDES(mutex_);
  Running named(const std::string& name) const;
  /// Makes the running sources those that are stored, which a repair may have paused, lost or brought back.
  void follow_repairs() EXCLUDES(changing_);
  /// Commits `work` while no step of `before` runs, and brings that back if it throws. `before` may be null.
  void between_steps(const Running& before, const Writer::Work& work) REQUIRES(changing_);
  /// Stops each source that is to give up a collection, and frees that, so that another can take it in any order.
  void let_go_for(const std::vector<Source>& wanted) REQUIRES(changing_);
  void save(const Running& before, SourceSetup setup, std::optional<std::int64_t> at_most = {}) REQUIRES(changing_);
  /// Only its pause and who manages it change, so that settings that cannot be read stay as they are.
  void save_standing(const Running& before, std::string paused, bool from_file) REQUIRES(changing_);
  void run(const Running& before, SourceSetup setup) REQUIRES(changing_);

  Store& store_;
  Random& random_;
  const SourceKinds kinds_;
  Alerts& alerts_;
  const Arrivals::Withdraw withdraw_;
  SeenSweep sweep_{store_};

  /// One change at a time.
  Mutex changing_;
  bool is_started_ GUARDED_BY(changing_) = false;
  /// The table, as it was when the running sources were last held against it.
  std::vector<StoredSource> followed_ GUARDED_BY(changing_);
  Mutex reviewing_;
  std::map<std::string, FailedCount> failed_ GUARDED_BY(reviewing_);
  mutable Mutex mutex_;
  std::map<std::string, Running> running_ GUARDED_BY(mutex_);
  Bell bell_;
  std::optional<Worker> worker_;
};

Problem no_such_source(std::string_view name);

}  // namespace outboxd
