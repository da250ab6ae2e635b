#pragma once

#include <map>
#include <memory>
#include <string_view>
#include <vector>

#include "delivery/lane/lane.hpp"
#include "delivery/queue_opening.hpp"

namespace outboxd {

/// Every lane, by name, and what is done to all of them together. Used under the dispatcher's lock.
class Lanes {
 public:
  /// With `sequential`, one destination is served at a time.
  Lanes(Store& store, Random& random, Inbox& inbox, bool sequential)
      : services_{store, random, inbox}, sequential_(sequential) {}

  Lane& add(std::shared_ptr<const Intake> intake, std::shared_ptr<Notes> notes);
  void reconfigure(Lane& lane, std::shared_ptr<const Intake> intake);
  void remove(const Lane& lane);

  Lane* find(std::string_view name) const;
  Lane* find(DestinationId id) const;
  /// Throws `not_found` if there is none.
  Lane& named(std::string_view name) const;

  auto begin() const { return lanes_.begin(); }
  auto end() const { return lanes_.end(); }
  std::size_t size() const { return lanes_.size(); }
  Lane& operator[](std::size_t index) const { return *lanes_[index]; }
  const Intakes& intakes() const { return intakes_; }
  RecentEntries& recent() { return services_.recent; }

  void attach(const OpenedQueue& opened);
  void detach();

  /// Acts on the outcomes that have arrived, and on requests that are overdue.
  void land(Instant now);
  /// Gives each lane its turn to send. Returns when to call again, if nothing else happens first.
  Instant launch(Instant now, bool is_caught_up);
  /// Journals the notes, and returns when the first request in flight is overdue.
  Instant end_step();
  bool has_flights() const;
  void journal_notes();
  /// `dead_letters` is what SQLite holds after the save.
  void finish_save(const ProgressSave& save, const std::map<DestinationId, std::int64_t>& dead_letters);

 private:
  void list_intakes();

  LaneServices services_;
  bool sequential_;
  std::vector<std::unique_ptr<Lane>> lanes_;
  Intakes intakes_;
  Instant next_deadline_ = never;
  std::size_t turn_ = 0;
  bool ever_attached_ = false;
};

Problem no_such_destination(std::string_view name);

}  // namespace outboxd
