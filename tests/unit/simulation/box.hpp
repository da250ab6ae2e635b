#pragma once

#include <optional>

#include "collections/collections.hpp"
#include "support/rig.hpp"

namespace outboxd::test {

/// For a path within the data folder: whether it is a backup, or data that a restore or a repair has set aside.
bool is_in_a_copy(std::string_view path);

/// The rig, with what a server has around its engine, and the state of its disk and its power.
class Box : public Rig {
 public:
  Box(const EngineSettings& settings, bool with_search, std::uint64_t seed);

  bool is_running() const { return engine != nullptr; }
  /// Throws a `Problem` if the start is refused.
  void boot();
  void halt(Stop how);
  ReadPool::Lease database() { return store->readers().for_api(); }
  /// Whether the disk fails writes now.
  bool is_full() const { return is_full_; }
  void set_full(bool for_sqlite, bool for_queue);
  void make_room();

  std::optional<Collections> collections;
  /// At some time since the start, the disk was full or below its floor. The queue takes a while to try again.
  bool has_lacked_room = false;
  /// The power goes at one of the next syncs, or has gone.
  bool is_dying = false;

 private:
  bool is_full_ = false;
};

}  // namespace outboxd::test
