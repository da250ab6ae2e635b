#include <algorithm>
#include <span>

#include "base/units.hpp"
#include "delivery/progress_saver.hpp"
#include "erasure/places.hpp"
#include "model/erased.hpp"
#include "store/checksums/rows.hpp"
#include "store/store.hpp"
#include "store/tables/counters.hpp"
#include "store/tables/dead_letters.hpp"
#include "store/tables/outbox.hpp"

namespace outboxd {
namespace {

constexpr std::size_t step_events_max = 500;
constexpr std::size_t step_bytes_max = 4 * mib;

/// Stores the entry in place of the row with its seq.
void rewrite_entry(Transaction& transaction, const Entry& entry) {
  Database& database = transaction.database();
  const WallTime timestamp = EntryRow::find(database, entry.seq).value().timestamp;
  const std::int64_t bytes = database.integer("SELECT bytes FROM outbox WHERE seq = ?", entry.seq).value();
  // Nothing is removed for good, so a gap before it must still count as damage.
  const std::int64_t removed_through = read_counter(database, "removed_through");
  database.run("DELETE FROM outbox WHERE seq = ?", entry.seq);
  transaction.count_pruned(bytes - insert_entry(database, entry, timestamp));
  write_counter(database, "removed_through", removed_through);
}

/// Takes the data out of the first few events, and deletes their dead letters. Returns how many it has done.
std::size_t blank_events(Transaction& transaction, std::span<const Seq> events) {
  Database& database = transaction.database();
  std::size_t done = 0;
  for (std::size_t bytes = 0; done < std::min(events.size(), step_events_max) && bytes < step_bytes_max; ++done) {
    auto entry = find_entry(database, events[done]);
    // It has been pruned since it was found.
    if (!entry) continue;
    discard_erased_dead_letters(transaction, entry->seq);
    for (const auto& [target, seq] : entries_that_repeat(database, entry->seq)) {
      // A redrive's sink state names the recipients who were served.
      const Entry repeat = find_entry(database, seq).value();
      if (!repeat.sink_state.empty()) rewrite_entry(transaction, {seq, repeat.at, target, {.seq = entry->seq}});
    }
    if (is_erased(entry->event)) continue;
    bytes += entry->event.body.size() + entry->event.change.size();
    entry->event = without_data(entry->event);
    rewrite_entry(transaction, *entry);
  }
  return done;
}

class DatabaseWipe final : public Erasable::Wipe {
 public:
  explicit DatabaseWipe(Writer& writer) : writer_(writer) {
    writer.before_checkpoint([this](Database& database) { note_log(database); });
  }
  ~DatabaseWipe() override { writer_.before_checkpoint(nullptr); }

  WipeStep step() override {
    WipeStep result = WipeStep::more;
    writer_.take_over([&](Database& database) { result = pages_.step(database); });
    return result;
  }

 private:
  void note_log(Database& database) try { pages_.note_log(database); } catch (const Problem&) {
    // Which pages were written is not known, so the wipe starts over.
    pages_ = {};
  }

  Writer& writer_;
  /// Used on the writer's thread.
  PageWipe pages_;
};

class Outbox final : public Erasable {
 public:
  Outbox(Store& store, ProgressSaver& saver) : store_(store), saver_(saver) {}

  void withdraw(const Erasure& erasure) const override {
    for (std::span<const Seq> left = erasure.events; !left.empty();) {
      erasure.check_stopping();
      // As part of a save, which also brings the lanes' counts of dead letters up to date.
      saver_.save([&](Transaction& transaction) { left = left.subspan(blank_events(transaction, left)); });
    }
  }

  std::unique_ptr<Wipe> begin_wipe(const Erasure& /*erasure*/) const override {
    return std::make_unique<DatabaseWipe>(store_.writer());
  }

 private:
  Store& store_;
  ProgressSaver& saver_;
};

}  // namespace

std::unique_ptr<Erasable> erasable_outbox(Store& store, ProgressSaver& saver) {
  return std::make_unique<Outbox>(store, saver);
}

}  // namespace outboxd
