#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "base/shared_value.hpp"
#include "replica/objects/object_store.hpp"
#include "replica/settings.hpp"
#include "replica/state.hpp"

namespace outboxd {

class Store;

/// Extends the box's branch, one object at a time. It holds neither a lock nor a transaction while it uploads.
class Shipper {
 public:
  /// What other threads may know of it.
  struct Report {
    ReplicaState state;
    /// Whether it has reached the replica since this process started.
    bool has_looked = false;
    std::optional<std::string> last_error;
    /// Since when every try has failed, while there is a `last_error`.
    Instant failing_since;
    std::optional<std::string> conflict;
    /// When it last saw that the change log was kept and the chain had a base, or else when it started.
    Instant whole_at;
    /// Since this process started.
    std::int64_t uploaded_bytes = 0;
  };

  Shipper(Store& store, Random& random, const ReplicaSettings& settings, const KeyRing& keys,
          std::unique_ptr<ObjectStore> objects);

  /// Uploads one object if one is due. Returns how long until the next call. A failure goes into the report.
  Duration run_once();
  /// Uploads one object now if anything has changed. False if there is no more to do, or it failed.
  bool flush_once();

  // Callable from any thread.
  Report report() const;
  const KeyRing& keys() const { return keys_; }
  /// The stored objects cannot be relied on, so the next one starts a snapshot that needs none of them.
  void start_afresh();
  /// An object before that number is missing.
  void note_loss_before(std::int64_t number);
  /// The objects before that number are no longer needed, so they are not missed.
  void forget_before(std::int64_t number) { needed_from_ = number; }

 private:
  /// An object that is ready, and is kept until it is stored.
  struct ReadyObject {
    ObjectName name;
    std::string stored;
    /// Its content is gone.
    Capture capture;
    std::size_t content_bytes = 0;
    std::optional<Instant> oldest_change_at;
  };

  Duration step(bool hurries);
  /// Adds what other threads have told it. Returns whether that was news.
  bool add_notes(ReplicaState& state) const;
  bool is_snapshot_due() const;
  /// False if the box must keep out of the replica.
  bool check_place();
  void go_aside();
  bool can_fetch_head();
  /// Leaves the chain behind. Changes are noted again only if `begins_trail`.
  void cut(bool begins_change_log);
  /// In a hurry, it leaves out a snapshot that the changes can do without.
  std::optional<ReadyObject> pack(std::optional<Instant> oldest_change_at, bool hurries);
  void send();
  ReplicaState state_after(const ReadyObject& ready) const;
  /// Stores `next`, together with whatever `also` changes.
  void commit(ReplicaState next, const std::function<void(Database&)>& also = {});
  Database& database();

  Store& store_;
  Random& random_;
  const ReplicaSettings& settings_;
  const KeyRing& keys_;
  std::unique_ptr<ObjectStore> objects_;
  std::unique_ptr<Database> database_;
  std::vector<TableAccess> tables_;

  Report now_;
  ReplicaState& state_ = now_.state;
  std::uint64_t run_;
  /// The last object of the run before, if this box's clock knows of that run.
  std::optional<ObjectName> last_run_end_;
  std::optional<ReadyObject> ready_;
  std::size_t bytes_wanted_;
  bool is_barred_ = false;
  Duration backoff_{};
  std::optional<Instant> packed_at_;
  /// When it last looked for other boxes, and for its own latest object.
  std::optional<Instant> looked_at_;
  Instant checked_at_;
  std::atomic<std::int64_t> lost_before_ = 0;
  std::atomic<std::int64_t> needed_from_ = 0;
  std::atomic<bool> wants_afresh_ = false;
  SharedValue<Report> report_;
};

}  // namespace outboxd
