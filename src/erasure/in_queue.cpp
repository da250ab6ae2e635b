#include <algorithm>
#include <set>
#include <span>

#include "delivery/dispatcher.hpp"
#include "delivery/progress_saver.hpp"
#include "erasure/places.hpp"
#include "store/tables/outbox.hpp"

namespace outboxd {
namespace {

constexpr std::size_t events_at_once = 500;

/// The events and all their redrives and replays.
std::vector<Seq> with_repeats(Database& database, std::span<const Seq> events) {
  std::vector<Seq> entries(events.begin(), events.end());
  for (const Seq event : events) {
    for (const auto& [target, seq] : entries_that_repeat(database, event)) entries.push_back(seq);
  }
  return entries;
}

class Compaction final : public Erasable::Wipe {
 public:
  Compaction(Dispatcher& dispatcher, ProgressSaver& saver) : dispatcher_(dispatcher), saver_(saver) {}

  WipeStep step() override {
    dispatcher_.with_queue([](Lanes& lanes, Queue& /*queue*/) { lanes.recent() = {}; });
    saver_.save();
    // RocksDB keeps what was deleted or overwritten in its log and its tables until then.
    dispatcher_.pin_queue()->compact();
    return WipeStep::done;
  }

 private:
  Dispatcher& dispatcher_;
  ProgressSaver& saver_;
};

class Deliveries final : public Erasable {
 public:
  Deliveries(Store& store, Dispatcher& dispatcher, ProgressSaver& saver)
      : store_(store), dispatcher_(dispatcher), saver_(saver) {}

  void withdraw(const Erasure& erasure) const override {
    dispatcher_.catch_up(store_.writer().last_seq());
    for (std::span<const Seq> left = erasure.events; !left.empty();) {
      erasure.check_stopping();
      const auto some = left.first(std::min(events_at_once, left.size()));
      const std::vector<Seq> entries = with_repeats(*store_.readers().for_worker(), some);
      give_up(entries);
      left = left.subspan(some.size());
    }
    erase_replies(erasure);
    // A dead letter that the journal still holds must be in the database before the outbox looks for it.
    saver_.save();
  }

  std::unique_ptr<Wipe> begin_wipe(const Erasure& /*erasure*/) const override {
    return std::make_unique<Compaction>(dispatcher_, saver_);
  }

 private:
  void give_up(const std::vector<Seq>& entries) const {
    dispatcher_.with_queue([&](Lanes& lanes, Queue& queue) {
      for (const auto& lane : lanes) {
        const KindTraits& kind = lane->destination().traits();
        // A mirror is sent the record as it is, which is gone.
        if (kind.is_mirror) continue;
        for (const Seq entry : entries) {
          const auto owed = lane->backlog().owed().find(entry);
          if (!owed) continue;
          // A request that is cancelled may still arrive, after the notice. People get no notice.
          if (!kind.is_for_people) {
            lane->give_up(*owed, Drop::erased);
            continue;
          }
          lane->discard(*owed);
          queue.journal({lane->id(), Settled{entry, true, Drop::erased}});
        }
      }
    });
    saver_.save();
  }

  void erase_replies(const Erasure& erasure) const {
    std::set<SubjectMark> subjects;
    for (const auto& [subject, notice] : erasure.subjects) subjects.insert(mark_of(subject));
    dispatcher_.with_queue([&](Lanes& lanes, Queue& /*queue*/) {
      for (const auto& lane : lanes) lane->drop_replies(subjects);
    });
    for (Seq from{}; from != seq_max; erasure.check_stopping()) {
      from = dispatcher_.with_queue(
          [&](Lanes& /*lanes*/, Queue& queue) { return queue.attempts().erase_replies(from, subjects); });
    }
  }

  Store& store_;
  Dispatcher& dispatcher_;
  ProgressSaver& saver_;
};

}  // namespace

std::unique_ptr<Erasable> erasable_queue(Store& store, Dispatcher& dispatcher, ProgressSaver& saver) {
  return std::make_unique<Deliveries>(store, dispatcher, saver);
}

}  // namespace outboxd
