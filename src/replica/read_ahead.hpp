#pragma once

#include <atomic>
#include <map>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "base/mutex.hpp"
#include "base/units.hpp"
#include "replica/objects/object_store.hpp"

namespace outboxd {

/// How objects may be downloaded side by side. By default they are not.
struct Connections {
  ObjectStore::Open open;
  std::size_t count = 0;
};

/// Gives objects' contents in order, while threads of its own download the later ones. A chain is mostly small
/// objects, so one at a time would spend its time on round trips.
class ReadAhead {
 public:
  /// Of the objects that are being downloaded or wait for their turn, as they are stored.
  static constexpr std::int64_t held_bytes_max = 16 * mib;

  /// `objects` is used on the caller's thread, for any object that the others could not get or hold.
  ReadAhead(ObjectStore& objects, const KeyRing& keys, std::vector<ListedObject> wanted,
            const Connections& connections);
  /// Gives up the downloads that are under way.
  ~ReadAhead();

  /// As `fetch_content`, for the next object. So a fault is thrown at its object's turn. One thread at a time.
  std::string next();

 private:
  /// A connection that fails is not used again, so a link or a server that takes fewer gets fewer.
  void download_until_fault(ObjectStore& connection) EXCLUDES(mutex_);
  /// Waits for room. Empty once there is no more to do.
  std::optional<std::size_t> claim() EXCLUDES(mutex_);
  /// Waits for the object's stored bytes. Empty if they will not come.
  std::optional<std::string> take(std::size_t index) EXCLUDES(mutex_);
  void stop() EXCLUDES(mutex_);

  ObjectStore& objects_;
  const KeyRing& keys_;
  const std::vector<ListedObject> wanted_;
  std::size_t given_ = 0;
  std::atomic<bool> stopping_ = false;

  Mutex mutex_;
  Condition has_room_;
  Condition has_news_;
  std::size_t claimed_ GUARDED_BY(mutex_) = 0;
  std::int64_t held_bytes_ GUARDED_BY(mutex_) = 0;
  std::size_t ended_threads_ GUARDED_BY(mutex_) = 0;
  /// By index, the downloads that have ended.
  std::map<std::size_t, std::optional<std::string>> ended_ GUARDED_BY(mutex_);
  std::vector<std::jthread> threads_;
};

}  // namespace outboxd
