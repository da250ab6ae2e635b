#include "erasure/eraser.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "base/text.hpp"
#include "delivery/dispatcher.hpp"
#include "delivery/erased_deliveries.hpp"
#include "delivery/progress_saver.hpp"
#include "erasure/erasures.hpp"
#include "erasure/file_wipe.hpp"
#include "erasure/leftovers.hpp"
#include "monitoring/alerts.hpp"

namespace outboxd {
namespace {

constexpr std::size_t entries_at_once = 500;
/// Each try that a reader blocks has kept writes waiting for a moment.
constexpr Duration blocked_interval = 1s;
constexpr Duration idle_interval = 30s;
constexpr Duration stalled_after = 5min;

template <typename Visit>
void in_parts(std::span<const Seq> seqs, const Visit& visit) {
  for (std::size_t done = 0; done < seqs.size(); done += entries_at_once) {
    visit(seqs.subspan(done, std::min(entries_at_once, seqs.size() - done)));
  }
}

/// Takes the records' values out of every row. Its steps come in the order in which they are declared.
class Withdrawal {
 public:
  Withdrawal(Store& store, Dispatcher& dispatcher, ProgressSaver& saver, const ErasedSubjects& subjects,
             const std::atomic<bool>& stopping)
      : store_(store), dispatcher_(dispatcher), saver_(saver), subjects_(subjects), stopping_(stopping) {}

  /// Goes on from where it last ended.
  void search_outbox() {
    while (found_.search_some(*reader(), subjects_)) {
    }
  }

  /// Again, it gives up the redrives and replays that have come since.
  void give_up_deliveries() {
    std::vector<Seq> entries;
    in_parts(found_.events, [&](std::span<const Seq> events) {
      const auto database = reader();
      note_dead_letters(*database, events, errors_);
      std::ranges::copy(with_repeats(*database, events), std::back_inserter(entries));
    });
    std::ranges::sort(entries);
    std::vector<Seq> added;
    std::ranges::set_difference(entries, entries_, std::back_inserter(added));
    entries_ = std::move(entries);

    dispatcher_.catch_up(store_.writer().last_seq());
    in_parts(added, [&](std::span<const Seq> some) {
      dispatcher_.with_queue([&](Lanes& lanes, Queue& queue) { give_up_erased(lanes, queue, some, errors_); });
      saver_.save();
    });
  }

  void reword(Alerts& alerts) {
    if (errors_.empty()) return;
    alerts.reword([errors = errors_](std::string text) { return errors.taken_out_of(std::move(text)); });
    search_outbox();
    store_.writer().write([&](Transaction& transaction) { reword_announced_alerts(transaction, errors_); });
    in_parts(found_.alerts, [&](std::span<const Seq> events) {
      store_.writer().write([&](Transaction& transaction) { reword_alert_events(transaction, events, errors_); });
    });
  }

  void blank() {
    for (std::span<const Seq> left = found_.events; !left.empty();) {
      check_stopping();
      // As part of a save, which also brings the lanes' counts of dead letters up to date.
      saver_.save([&](Transaction& transaction) { left = left.subspan(blank_events(transaction, left)); });
    }
  }

  void wipe_replies() {
    ReplyWipe replies(entries_);
    while (dispatcher_.with_queue([&](Lanes& lanes, Queue& queue) { return replies.step(lanes, queue); })) {
      check_stopping();
    }
    for (KeptValueSearch values; values.remove_some(store_, subjects_);) check_stopping();
  }

 private:
  void check_stopping() const {
    if (stopping_) throw Problem(code::overloaded, "The server is stopping", "The erasure goes on at its next start.");
  }

  ReadPool::Lease reader() const {
    check_stopping();
    return store_.readers().for_worker();
  }

  Store& store_;
  Dispatcher& dispatcher_;
  ProgressSaver& saver_;
  const ErasedSubjects& subjects_;
  const std::atomic<bool>& stopping_;
  ErasedEntries found_;
  /// Those that have been given up, in order.
  std::vector<Seq> entries_;
  ErasedErrors errors_;
};

}  // namespace

Eraser::Eraser(Store& store, Dispatcher& dispatcher, ProgressSaver& saver, Alerts& alerts, const Kinds& kinds)
    : store_(store), dispatcher_(dispatcher), saver_(saver), alerts_(alerts) {
  for (const auto& kind : kinds) {
    if (const auto* copies = dynamic_cast<const LocalCopies*>(kind.get())) copies_.push_back(copies);
  }
}

Eraser::~Eraser() = default;

void Eraser::withdraw_through(Seq notice) {
  // Also where this throws: the steps then take the work over.
  const std::shared_ptr<void> ring(nullptr, [this](void* /*nothing*/) { bell_.ring(); });
  withdraw_all_through(notice);
}

void Eraser::withdraw_all_through(Seq notice) {
  const Lock lock(withdrawing_);
  while (is_withdrawing(*store_.readers().for_worker(), notice)) {
    const ErasedSubjects subjects = load_erasures(*store_.readers().for_worker(), ErasureStage::withdrawing);
    withdraw(subjects);
  }
}

void Eraser::withdraw(const ErasedSubjects& subjects) {
  Withdrawal withdrawal(store_, dispatcher_, saver_, subjects, stopping_);
  withdrawal.search_outbox();
  withdrawal.give_up_deliveries();
  withdrawal.reword(alerts_);
  withdrawal.blank();
  withdrawal.give_up_deliveries();
  withdrawal.wipe_replies();
  for (const LocalCopies* copies : copies_) copies->remove(store_.lineage(), subjects);
  saver_.save([&](Transaction& transaction) { finish_stage(transaction, ErasureStage::withdrawing, subjects); });
}

std::int64_t Eraser::pending() {
  const auto database = store_.readers().for_api();
  try {
    return last_counted_ = count_erasures(*database);
  } catch (const Problem&) {
    // The status must still be able to tell of the damage.
    return last_counted_;
  }
}

Duration Eraser::run_once() try {
  const WipeStep result = step();
  if (result == WipeStep::blocked) note_hindrance("Long reads, such as a backup, keep the old pages in use");
  if (result == WipeStep::more) return 0ms;
  return result == WipeStep::blocked ? blocked_interval : idle_interval;
} catch (const Problem& problem) {
  wipe_.reset();
  if (stopping_) return idle_interval;
  note_hindrance(problem.what());
  throw;
}

WipeStep Eraser::step() {
  if (!wipe_) {
    withdraw_all_through(store_.writer().last_seq());
    ErasedSubjects subjects = load_erasures(*store_.readers().for_worker(), ErasureStage::wiping);
    if (subjects.empty()) {
      note_hindrance(nullptr);
      return WipeStep::done;
    }
    wipe_ = std::make_unique<FileWipe>(store_, dispatcher_, saver_, copies_, std::move(subjects));
  }
  if (const WipeStep result = wipe_->step(); result != WipeStep::done) return result;
  const ErasedSubjects& subjects = wipe_->subjects();
  store_.writer().write([&](Transaction& transaction) { finish_stage(transaction, ErasureStage::wiping, subjects); });
  log::info("The files are wiped of {}", counted(std::ssize(subjects), "erased record"));
  wipe_.reset();
  note_hindrance(nullptr);
  return WipeStep::more;
}

void Eraser::note_hindrance(const char* why) {
  const Instant now = store_.clock().now();
  hindered_since_ = why != nullptr ? std::min(hindered_since_, now) : never;
  std::optional<std::string> detail;
  if (why != nullptr && now - hindered_since_ >= stalled_after) {
    detail = std::string("An erased record's values are still in the files: ") + why;
  }
  alerts_.set_condition("erasure_stalled", detail);
}

}  // namespace outboxd
