#pragma once

#include "delivery/lane/loader.hpp"
#include "delivery/queue/backlog.hpp"
#include "model/destination.hpp"
#include "store/transaction.hpp"

namespace outboxd {

/// What a destination's deliveries carry. Most get each event. A mirror gets *documents*: a record as it is when its
/// turn comes, so that any number of changes travel as one, and no retry can bring back old or deleted data.
///
/// All that follows from this difference is here.
class Payloads {
 public:
  static const Payloads& of(const Destination& destination);

  virtual ~Payloads() = default;

  /// Adds deliveries in order. Returns how many were merged into others.
  virtual std::int64_t owe(Backlog& backlog, std::vector<Owed> added) const = 0;
  /// Whether `load` reads the entry, and not its record.
  virtual bool loads_entries() const = 0;
  /// It has neither an event nor a document where there is nothing to send.
  virtual Delivery load(Loader& loader, const Destination& destination, const Owed& owed) const = 0;
  /// Adds up to `count` of the group's followers to its run, where they have anything of their own to carry.
  virtual void extend(Backlog& backlog, Claim& claim, std::size_t count) const = 0;

  /// The delivery that will carry an entry, if one is still owed.
  virtual std::optional<Owed> find_carrier(Backlog& backlog, const Owed& entry) const = 0;
  /// Whether the entry was merged into a delivery that is now a dead letter.
  virtual bool died_with_another(Database& database, DestinationId destination, const Owed& entry) const = 0;

  /// Owes the destination a stored record, for a backfill.
  virtual void append_snapshot(Transaction& transaction, DestinationId destination, const RecordKey& key,
                               JsonView data) const = 0;
};

/// Owes a mirror the record as it is when its turn comes.
void append_refresh(Transaction& transaction, DestinationId index, const RecordKey& key);

}  // namespace outboxd
