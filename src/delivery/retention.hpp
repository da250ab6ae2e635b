#pragma once

#include "base/clock.hpp"
#include "base/shared_value.hpp"
#include "base/units.hpp"
#include "delivery/view.hpp"
#include "model/event.hpp"

namespace outboxd {

class Dispatcher;
class ProgressSaver;
class Store;

struct RetentionSettings {
  /// Attempts go with their events.
  Duration events_age = 7 * 24h;
  std::int64_t events_bytes = gib;
  Duration idempotency_age = 24h;
};

/// Prunes the oldest events that are past their age or the size budget, or of any age while the disk is tight, and
/// gives the space back. An event that is pending or dead anywhere is passed over.
class Retention {
 public:
  Retention(Store& store, Dispatcher& dispatcher, ProgressSaver& saver, RetentionSettings settings)
      : store_(store), dispatcher_(dispatcher), saver_(saver), settings_(settings) {}

  /// One small step. Returns true if the next should follow at once.
  bool run_once();
  /// Callable from any thread.
  void reconfigure(const RetentionSettings& settings) { settings_.set(settings); }

 private:
  bool prune_events(const BoxClock::Reading& time, bool tight);
  bool expire_idempotency_keys(const BoxClock::Reading& time);
  bool give_back(bool tight);

  Store& store_;
  Dispatcher& dispatcher_;
  DeliveryView view_{dispatcher_};
  ProgressSaver& saver_;
  SharedValue<RetentionSettings> settings_;
  /// The sweep goes on from here. What lies before was needed when it was passed.
  Seq position_{};
  std::optional<Seq> last_seq_at_step_;
  std::int64_t passed_over_ = 0;
  Instant sweep_began_;
  std::int64_t pruned_bytes_since_compaction_ = 0;
};

}  // namespace outboxd
