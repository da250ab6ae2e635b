#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/document.hpp"
#include "model/event.hpp"
#include "model/outcome.hpp"

namespace outboxd {

class Mirror;

struct Delivery {
  /// Null for a mirror, which gets `document` instead.
  std::shared_ptr<const Event> event;
  std::optional<Document> document;
  /// What the sink's last outcome for this delivery asked to keep.
  std::string sink_state;
};

/// How the dispatcher should feed a sink.
struct SinkShape {
  std::size_t batch_size = 1;
  /// A batch ends once it is this large; one delivery always fits.
  std::size_t batch_bytes = 1 << 20;
  /// How long after its oldest delivery was written a batch with room may still wait for more.
  Duration batch_wait{};
  /// Once a burst of batches with room has left, further ones leave this far apart, unless someone waits for them.
  Duration batch_gap{};
  /// Caps the destination's `concurrency`.
  std::optional<std::size_t> requests_max;
  /// A batch arrives whole and in order or not at all, so it may carry several events of one subject.
  bool batches_are_atomic = false;
  /// The destination's `rate_limit` counts each delivery, as a broker counts messages. Otherwise it counts batches.
  bool rate_counts_deliveries = false;
  /// One send may rightly outlast the destination's `timeout`. Otherwise the dispatcher cancels it soon after.
  bool outlasts_timeout = false;
};

/// Carries deliveries to one destination. It reports what happened and never retries.
///
/// The dispatcher makes one call at a time, and no call may block. A sink is destroyed only after its sends have
/// ended or been cancelled; its destructor must not wait for the network.
class Sink {
 public:
  /// Takes one outcome per delivery, in order. Callable from any thread, also from inside `send`, at most once.
  /// A missing outcome counts as `failed`. A send that is `deferred` from inside `send` uses none of the `rate_limit`.
  using Done = std::function<void(std::vector<Outcome>)>;
  /// Abandons a send, without blocking. Harmless once the send has ended; a later `Done` is ignored.
  using Cancel = std::function<void()>;

  virtual ~Sink() = default;

  virtual SinkShape shape() const = 0;
  virtual Cancel send(std::vector<Delivery> batch, Done done) = 0;

  /// Only deliveries that give the same text can share a request.
  virtual std::string batch_key(const Delivery& /*delivery*/) const { return {}; }

  /// Tries the destination now, and reports one outcome. A mirror overrides this and stores nothing.
  virtual Cancel test(std::shared_ptr<const Event> event, Done done) {
    return send({Delivery{.event = std::move(event)}}, std::move(done));
  }

  /// Not null for the kinds that are mirrors.
  virtual Mirror* mirror() { return nullptr; }

  /// The destination was deleted: drop what the box itself stores for it.
  virtual void forget() {}
};

}  // namespace outboxd
