#include "erasure/eraser.hpp"

#include "base/log.hpp"
#include "base/text.hpp"
#include "collections/record_erasure.hpp"
#include "delivery/progress_saver.hpp"
#include "erasure/places.hpp"
#include "monitoring/alerts.hpp"
#include "store/store.hpp"
#include "store/tables/counters.hpp"
#include "store/tables/records.hpp"

namespace outboxd {
namespace {

/// So that no snapshot stays open for long.
constexpr int rows_searched_at_once = 5000;
/// Each try that a reader blocks has kept writes waiting for a moment.
constexpr Duration blocked_interval = 1s;
constexpr Duration idle_interval = 30s;
constexpr Duration stalled_after = 5min;
/// A counter. These erasures were acknowledged long ago, so not even after a kill is anything served before their end.
constexpr std::string_view withdraws_at_start = "withdraws_at_start";

}  // namespace

Eraser::Eraser(Store& store, Dispatcher& dispatcher, ProgressSaver& saver, Alerts& alerts, const Kinds& kinds)
    : store_(store),
      saver_(saver),
      alerts_(alerts),
      places_{erasable_queue(store, dispatcher, saver), erasable_mirrors(store, dispatcher),
              erasable_idempotency_keys(store), erasable_indexes(store), erasable_outbox(store, saver)} {
  for (const auto& kind : kinds) {
    if (auto place = std::dynamic_pointer_cast<const Erasable>(kind)) places_.push_back(std::move(place));
  }
}

void Eraser::withdraw_through(Seq notice) {
  // Also where this throws: the steps then take the work over.
  const std::shared_ptr<void> ring(nullptr, [this](void* /*nothing*/) { bell_.ring(); });
  withdraw_all_through(notice);
}

void Eraser::apply_undone() {
  for (ErasedSubjects undone; !(undone = load(ErasureStage::undone).subjects).empty();) {
    store_.writer().write([&](Transaction& transaction) {
      Database& database = transaction.database();
      const auto catalog = Catalog::of(database);
      for (const auto& [subject, none] : undone) {
        const RecordKey key = RecordKey::of_subject(subject);
        erase_record(transaction, catalog->rules(key.collection), key, find_record_to_replace(database, key));
      }
      finish_stage(transaction, ErasureStage::undone, undone);
      write_counter(database, withdraws_at_start, 1);
    });
    log::info("The restore brought back {}, now erased again", counted(std::ssize(undone), "erased record"));
  }
  if (read_counter(*store_.readers().for_worker(), withdraws_at_start) == 0) return;
  withdraw_through(store_.writer().last_seq());
  store_.writer().write([](Transaction& transaction) { write_counter(transaction.database(), withdraws_at_start, 0); });
}

void Eraser::withdraw_all_through(Seq notice) {
  const Lock lock(withdrawing_);
  while (is_withdrawing(*store_.readers().for_worker(), notice)) {
    Erasure erasure = load(ErasureStage::withdrawing);
    erasure.events = find_events(erasure);
    for (const auto& place : places_) place->withdraw(erasure);
    saver_.save(
        [&](Transaction& transaction) { finish_stage(transaction, ErasureStage::withdrawing, erasure.subjects); });
  }
}

Erasure Eraser::load(ErasureStage stage) const {
  const auto check_stopping = [this] {
    if (stopping_) throw Problem(code::overloaded, "The server is stopping", "The erasure goes on at its next start.");
  };
  return {store_.lineage(), load_erasures(*store_.readers().for_worker(), stage), {}, check_stopping};
}

// The outbox has no index by subject, since every write would pay for it.
std::vector<Seq> Eraser::find_events(const Erasure& erasure) const {
  std::vector<Seq> events;
  for (Seq reached{};; erasure.check_stopping()) {
    const auto database = store_.readers().for_worker();
    Rows rows = database->query("SELECT seq, subject FROM outbox WHERE seq > ? ORDER BY seq", reached);
    for (int read = 0; read < rows_searched_at_once; ++read) {
      if (!rows.next()) return events;
      reached = Seq{rows.integer(0)};
      const auto found = erasure.subjects.find(rows.text(1));
      if (found != erasure.subjects.end() && reached < found->second) events.push_back(reached);
    }
  }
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
  pass_.reset();
  if (stopping_) return idle_interval;
  note_hindrance(problem.what());
  throw;
}

WipeStep Eraser::step() {
  if (!pass_) {
    withdraw_all_through(store_.writer().last_seq());
    Erasure erasure = load(ErasureStage::wiping);
    if (erasure.subjects.empty()) {
      note_hindrance(nullptr);
      return WipeStep::done;
    }
    pass_ = {std::move(erasure), 0, nullptr};
  }
  while (!pass_->wipe && pass_->places_begun < places_.size()) {
    pass_->wipe = places_[pass_->places_begun++]->begin_wipe(pass_->erasure);
  }
  if (pass_->wipe) {
    if (const WipeStep result = pass_->wipe->step(); result != WipeStep::done) return result;
    pass_->wipe.reset();
    return WipeStep::more;
  }
  const ErasedSubjects& subjects = pass_->erasure.subjects;
  store_.writer().write([&](Transaction& transaction) { finish_stage(transaction, ErasureStage::wiping, subjects); });
  log::info("The files are wiped of {}", counted(std::ssize(subjects), "erased record"));
  pass_.reset();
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
