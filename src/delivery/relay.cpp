#include "delivery/relay.hpp"

#include <algorithm>

#include "store/store.hpp"
#include "store/tables/outbox.hpp"

namespace outboxd {
namespace {

constexpr std::size_t step_entries_max = 500;
constexpr std::size_t step_deliveries_max = 4000;
constexpr std::size_t step_bytes_max = mib;

/// Makes a stretch of entries that are shown to it in order.
class Gatherer {
 public:
  Gatherer(const Intakes& intakes, const OnEntry& on_entry)
      : intakes_(intakes), on_entry_(on_entry), result_{std::vector<std::vector<Owed>>(intakes.size())} {}

  void add(Entry&& entry) {
    takers_.clear();
    bool may_end_a_delay = false;
    for (std::size_t index = 0; index < intakes_.size(); ++index) {
      const Intake& intake = *intakes_[index];
      may_end_a_delay = may_end_a_delay || intake.may_end_a_delay(entry);
      if (!intake.takes(entry)) continue;
      result_.owed[index].push_back(intake.delivery_of(entry));
      takers_.push_back(index);
    }
    if (may_end_a_delay) result_.changes.push_back(entry);
    result_.reached = entry.seq;
    ++entries_;
    deliveries_ += takers_.size();
    bytes_ += entry.event.body.size() + entry.event.change.size();
    if (on_entry_) on_entry_(std::move(entry), takers_);
  }

  bool is_full() const {
    return entries_ == step_entries_max || deliveries_ >= step_deliveries_max || bytes_ >= step_bytes_max;
  }

  /// It reaches to the last entry that was added.
  FanOut take() { return std::move(result_); }

 private:
  const Intakes& intakes_;
  const OnEntry& on_entry_;
  FanOut result_;
  std::size_t entries_ = 0;
  std::size_t deliveries_ = 0;
  std::size_t bytes_ = 0;
  std::vector<std::size_t> takers_;
};

}  // namespace

FanOut fan_out(Database& database, const Intakes& intakes, Seq after, Seq last, const OnEntry& on_entry) {
  Gatherer gatherer(intakes, on_entry);
  scan_every_entry(database, after, last, [&](Entry entry) {
    if (entry.seq > last) return false;
    gatherer.add(std::move(entry));
    return !gatherer.is_full();
  });
  FanOut result = gatherer.take();
  if (!gatherer.is_full()) result.reached = last;
  return result;
}

FanOut Relay::next_stretch(const Intakes& intakes, Seq after, Seq last, const OnEntry& on_entry) {
  if (handed_.empty() || handed_.front().seq != next(after)) {
    std::vector<Entry> entries = store_.writer().take_committed(after);
    handed_.assign(std::make_move_iterator(entries.begin()), std::make_move_iterator(entries.end()));
  }
  if (handed_.empty()) return fan_out(*store_.readers().for_lanes(), intakes, after, last, on_entry);

  Gatherer gatherer(intakes, on_entry);
  while (!handed_.empty() && handed_.front().seq <= last && !gatherer.is_full()) {
    Entry entry = std::move(handed_.front());
    handed_.pop_front();
    gatherer.add(std::move(entry));
  }
  return gatherer.take();
}

}  // namespace outboxd
