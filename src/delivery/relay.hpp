#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "delivery/lane/intake.hpp"

namespace outboxd {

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

/// Told of each entry that somebody is owed, with the places of the intakes that took it.
using OnEntry = std::function<void(Entry&& entry, const std::vector<std::size_t>& takers)>;

/// Reads a bounded number of the entries past `after`, up to `last` at most. `on_entry` may be null.
FanOut fan_out(Database& database, const Intakes& intakes, Seq after, Seq last, const OnEntry& on_entry);

}  // namespace outboxd
