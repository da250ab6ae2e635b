#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "delivery/queue/tables.hpp"

namespace outboxd {

/// How a lane lets its batches fill. Deliveries that only wait for that have not lingered.
struct Filling {
  Duration longest{};
  std::int64_t batch_size = 1;
};

/// The deliveries that one destination is owed, by age and by group.
///
/// A new one is written only once it has lingered or failed. One that succeeds at once
/// costs no read and one write, its attempt. After a crash the relay goes over the unwritten stretch again, and those
/// attempts tell it what to leave out.
class OwedRows {
 public:
  OwedRows(Tables& tables, DestinationId destination, Account& account)
      : tables_(tables), destination_(destination), account_(account) {}

  /// It is newer than all before it.
  void add(const Owed& owed);
  void remove(const Owed& owed);

  const Unwritten& unwritten() const { return account_.unwritten; }
  void set_filling(Filling filling) { filling_ = filling; }
  bool has_lingered() const;
  /// Writes the deliveries that exist in memory alone.
  void write_out();

  /// Visits what is owed from `from` on, oldest first, until `visit` returns false. `visit` must not write out.
  void scan(Seq from, const std::function<bool(Owed)>& visit) const;
  std::optional<Owed> find(Seq seq) const;
  std::optional<Owed> oldest() const;

  bool is_delayed(const Owed& owed) const { return owed.delayed_from && owed.seq >= account_.tally.gate; }
  /// No delivery before this one is delayed.
  Seq gate() const { return account_.tally.delayed > 0 ? account_.tally.gate : seq_max; }
  std::optional<Owed> first_delayed() const;
  /// Ends delays, oldest first, while `is_over` holds and for at most `count` deliveries.
  void end_delays(const std::function<bool(const Owed&)>& is_over, std::size_t count);
  /// A delivery of some group whose name starts with `mark`.
  std::optional<Owed> find_in_marked_group(char mark) const;

  /// Of those before the gate.
  std::optional<Owed> write_out_and_find_newest();
  /// Of those before `below` that have this for their `subject`.
  std::optional<Owed> write_out_and_find_last_about(const std::string& subject, Seq below);
  /// Up to `count` of the group's deliveries, from `from` up to but not including `below`.
  std::vector<Owed> list_group(const std::string& group, Seq from, Seq below, std::size_t count) const;

 private:
  bool has_written() const { return account_.tally.pending > unwritten().count(); }
  /// The delivery that a row of `g` or `b` stands for.
  Owed follow(std::string_view key) const;

  Tables& tables_;
  DestinationId destination_;
  Account& account_;
  Filling filling_;
  /// Kept while it is true, since status asks often.
  mutable std::optional<Owed> oldest_written_;
  mutable std::optional<Owed> first_delayed_;
  /// Seeking to the start of the range would walk over every tombstone in it.
  mutable Seq oldest_from_{};
};

}  // namespace outboxd
