#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "delivery/queue/format.hpp"
#include "model/notes.hpp"

namespace outboxd {

/// A worker's hold on one delivery.
struct Lease {
  Seq entry{};
  /// Only the worker that was given the lease can know it.
  std::int64_t secret = 0;
  Instant began;
  Instant until;
  /// The delivery's, before it began.
  int tries = 0;
  /// As in its flight, which a restart does not keep.
  SubjectMark subject{};
  Drop given_up = Drop::none;
  bool drops_reply = false;
  /// Not stored: a flight lasts only while the queue is open.
  std::uint64_t flight = 0;

  /// What its worker names it by.
  std::string receipt() const;
};

/// One lane's leases. They are kept in its notes, so that they outlast a restart.
class Leases {
 public:
  explicit Leases(std::shared_ptr<Notes> notes) : notes_(std::move(notes)) { reread_notes(); }

  /// Takes up what the notes now say.
  void reread_notes();
  /// Puts all changes since the last call into the notes.
  void write_notes();

  /// Null if there is none. Valid until that lease is removed.
  const Lease* find(Seq entry) const;
  const Lease* find(std::string_view receipt) const;
  const Lease* first_to_end() const { return by_end_.empty() ? nullptr : find(by_end_.begin()->second); }
  /// By entry.
  std::vector<Lease> all() const;

  /// Takes the place of any lease of the same entry.
  void put(const Lease& lease);
  void remove(Seq entry);

 private:
  std::shared_ptr<Notes> notes_;
  std::map<Seq, Lease> by_entry_;
  std::set<std::pair<Instant, Seq>> by_end_;
  /// A *page* is the note for a short span of entries, so that neither a batch nor a single change costs much.
  std::set<std::int64_t> changed_pages_;
};

}  // namespace outboxd
