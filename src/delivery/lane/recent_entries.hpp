#pragma once

#include <deque>
#include <memory>
#include <string_view>
#include <unordered_map>

#include "model/event.hpp"

namespace outboxd {

/// The entries that the relay saw last. A lane that keeps up finds here what it sends, and never reads SQLite.
class RecentEntries {
 public:
  struct Wanted {
    bool as_event = false;
    /// For a mirror.
    bool as_version = false;
  };

  /// The relay shows it every entry, in order.
  void see(Entry&& entry, Wanted wanted);
  /// Whether the relay has just seen all that is committed.
  void set_caught_up(bool is_caught_up) { is_caught_up_ = is_caught_up; }

  std::shared_ptr<const Entry> find(Seq seq) const;
  /// The event that holds the record as it is now. Null where that is not known.
  const Event* find_version(std::string_view subject) const;

 private:
  void drop_oldest();

  std::deque<std::shared_ptr<const Entry>> entries_;
  /// By subject. Keys and values point into `entries_`.
  std::unordered_map<std::string_view, const Event*> versions_;
  std::size_t bytes_ = 0;
  bool is_caught_up_ = false;
};

}  // namespace outboxd
