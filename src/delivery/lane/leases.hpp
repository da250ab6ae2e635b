#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "delivery/queue/format.hpp"
#include "model/notes.hpp"

namespace outboxd {

/// Names one lease. Only the worker that was given it can know it.
struct LeaseReceipt {
  Seq entry{};
  std::uint64_t secret = 0;

  std::string text() const;
  static std::optional<LeaseReceipt> from_text(std::string_view text);
};

/// A worker's hold on one delivery.
struct Lease {
  LeaseReceipt receipt;
  Instant began;
  Instant until;
  /// Spent before it began.
  int attempts = 0;
  SubjectMark subject{};
  Drop given_up = Drop::none;
  /// Zero while it is *adrift*: the queue has been opened since, and no flight has claimed its delivery yet.
  std::uint64_t flight = 0;
};

/// One lane's leases. They are kept in its notes, so that they outlast a restart.
class Leases {
 public:
  explicit Leases(std::shared_ptr<Notes> notes) : notes_(std::move(notes)) {}

  /// Takes up what the notes say. All are then adrift.
  void reread_notes();
  void write_notes();

  std::size_t size() const { return by_entry_.size(); }
  /// Null if there is none. Valid until the next change.
  const Lease* find(Seq entry) const;
  const Lease* find(const LeaseReceipt& receipt) const;
  /// The one that ends first.
  const Lease* first_to_end() const { return by_end_.empty() ? nullptr : find(by_end_.begin()->second); }
  /// Those adrift, in order.
  const std::set<Seq>& adrift() const { return adrift_; }

  /// Takes the place of any lease of the same entry.
  void put(const Lease& lease);
  void remove(Seq entry);
  void set_all_adrift();

 private:
  /// A note holds a few leases, so that neither a batch nor a single change costs much.
  using Page = std::vector<Seq>;

  void put_on_page(const Lease& lease, std::size_t page);

  std::shared_ptr<Notes> notes_;
  /// With the number of its page.
  std::map<Seq, std::pair<Lease, std::size_t>> by_entry_;
  std::set<std::pair<Instant, Seq>> by_end_;
  std::set<Seq> adrift_;
  std::vector<Page> pages_;
  std::set<std::size_t> changed_pages_;
};

}  // namespace outboxd
