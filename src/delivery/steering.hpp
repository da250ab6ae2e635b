#pragma once

#include <memory>
#include <vector>

#include "delivery/discards.hpp"

namespace outboxd {

class Dispatcher;

/// Acts on one lane; see `Lane` for each action. What it changes is on disk after the next save. It does nothing if the
/// lane is gone. Callable from any thread.
class LaneSteering {
 public:
  explicit LaneSteering(Dispatcher& dispatcher) : dispatcher_(dispatcher) {}

  void set_paused(DestinationId id, std::string reason) const;
  /// Lasts as long as the result.
  [[nodiscard]] std::shared_ptr<void> suspend(DestinationId id) const;
  void end_waits(DestinationId id) const;
  std::int64_t discard_entries(DestinationId id, const std::vector<Seq>& entries, bool dry_run) const;
  bool step_discard(DestinationId id, SpanDiscard& discard) const;
  /// A sink takes one call at a time, so a test begins and ends here.
  Sink::Cancel begin_test(Sink& sink, std::shared_ptr<const Event> event, Sink::Done done) const;
  void end_test(DestinationId id, const Sink::Cancel& cancel, bool succeeded) const;
  void ask_for_reconcile(DestinationId id) const;
  /// Does nothing if the lane has other settings than `compared` by now.
  void finish_reconcile(const ConfiguredSink& compared, const std::string& need) const;

 private:
  Dispatcher& dispatcher_;
};

}  // namespace outboxd
