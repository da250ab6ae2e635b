#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "delivery/lane/intake.hpp"

namespace outboxd {

class Store;

using Intakes = std::vector<std::shared_ptr<const Intake>>;

/// A stretch of the outbox, turned into deliveries.
struct FanOut {
  /// For each intake, in order.
  std::vector<std::vector<Owed>> owed;
  /// The stretch ends here.
  Seq reached{};
  /// Those that may end a delay of some intake, in order.
  std::vector<Entry> changes;
};

/// Told of each entry, with the places of the intakes that took it.
using OnEntry = std::function<void(Entry&& entry, const std::vector<std::size_t>& takers)>;

/// Reads a bounded number of the entries past `after`, up to `last` at most. `on_entry` may be null.
FanOut fan_out(Database& database, const Intakes& intakes, Seq after, Seq last, const OnEntry& on_entry);

/// Fans out what the writer has just committed without reading it back, and reads the outbox only when it is behind.
/// One thread at a time.
class Relay {
 public:
  explicit Relay(Store& store) : store_(store) {}

  /// As `fan_out`, for a `last` past `after`. Throws `overloaded` if it needs a connection and none is free.
  FanOut next_stretch(const Intakes& intakes, Seq after, Seq last, const OnEntry& on_entry);
  /// Drops the entries that it holds, whose rows may have changed.
  void forget() { handed_.clear(); }

 private:
  Store& store_;
  /// What the writer has handed over and no stretch has taken yet, with no gap. An erasure lets the relay catch up
  /// before it changes a row, so it need not look here.
  std::deque<Entry> handed_;
};

}  // namespace outboxd
