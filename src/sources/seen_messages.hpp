// What tells a repeat. A digest names no record, so an erasure leaves it, and no repeat brings the record back.
#pragma once

#include <string>

#include "store/transaction.hpp"

namespace outboxd {

class Store;

/// Empty for a message with no identity.
std::string message_digest(std::string_view source, std::string_view identity);

/// False if it was seen already.
bool note_as_seen(Transaction& transaction, std::string_view digest);
void forget_seen(Database& database, std::string_view digest);

/// Goes through the digests once a day, and forgets those that are old enough.
class SeenSweep {
 public:
  explicit SeenSweep(Store& store) : store_(store) {}

  /// Returns how long to wait before the next call.
  Duration run_once();

 private:
  Store& store_;
  std::string reached_;
  Instant due_;
};

}  // namespace outboxd
