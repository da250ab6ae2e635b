#include "repair/repairs.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "base/log.hpp"
#include "delivery/dispatcher.hpp"
#include "delivery/progress_saver.hpp"
#include "delivery/steering.hpp"
#include "delivery/view.hpp"
#include "repair/index_comparison.hpp"
#include "repair/opening.hpp"
#include "repair/repair.hpp"
#include "sqlite/statement_check.hpp"
#include "store/tables/counters.hpp"

namespace outboxd {
namespace {

constexpr Duration look_interval = 10s;
constexpr Duration backoff_first = 2s;
constexpr Duration backoff_max = 10min;
/// The salvaged file, and the log that carries it into the database.
constexpr int copies_to_rewrite = 2;

std::uint64_t inode_of(const std::string& path) {
  struct stat facts {};
  return stat(path.c_str(), &facts) == 0 ? facts.st_ino : 0;
}

/// The queue may owe entries that are lost, so a start that comes before its rebuild must not adopt it.
void save_and_disown_queue(ProgressSaver& saver) try {
  saver.save([](Transaction& transaction) { write_counter(transaction.database(), "queue_token", 0); });
} catch (const Problem&) {
  // The repair has disowned it already.
}

}  // namespace

Repairs::Repairs(Store& store, Dispatcher& dispatcher, ProgressSaver& saver)
    : store_(store), dispatcher_(dispatcher), saver_(saver), log_inode_(inode_of(store.folder().database() + "-wal")) {}

std::optional<std::string> Repairs::file_gone() const {
  const std::string path = store_.folder().database();
  // Some file systems number a file afresh, so only one that is missing or has been made anew and empty counts.
  if (!path_exists(path))
    return "outboxd.db was removed while in use. Export the records now, as a restart needs a backup";
  if (inode_of(path + "-wal") == log_inode_ || file_bytes(path + "-wal") > 0) return std::nullopt;
  return "outboxd.db-wal was removed while in use. Stop the server cleanly, which saves its writes, and start it again";
}

Duration Repairs::run_once() {
  DamageSigns& damage_signs = store_.damage_signs();
  if (const auto gone = file_gone()) {
    damage_signs.note_unrepaired(gone);
    damage_signs.clear_pending();
    failed_ = true;
    return look_interval;
  }
  const auto sign = damage_signs.pending();
  if (!sign && !failed_) return look_interval;
  const Instant now = store_.clock().now();
  if (now < not_before_) {
    // Readers keep meeting what could not be repaired.
    if (failed_) damage_signs.clear_pending();
    return std::min(look_interval, not_before_ - now);
  }

  try {
    look_into(sign.value_or(""));
    failed_ = false;
    damage_signs.note_unrepaired(std::nullopt);
  } catch (const Problem& problem) {
    if (stopping_) return look_interval;
    failed_ = true;
    log::error("The damage cannot be repaired now: {}. {}", problem.what(), problem.hint);
    damage_signs.note_unrepaired(fmt::format("{}. {}", problem.what(), problem.hint));
  }
  damage_signs.clear_pending();
  dispatcher_.try_again_now();
  // A survey reads everything, so signs that keep coming are looked into less and less often.
  backoff_ = now > not_before_ + backoff_max ? 0ms : std::clamp(2 * backoff_, backoff_first, backoff_max);
  not_before_ = store_.clock().now() + std::max(backoff_, backoff_first);
  return backoff_first;
}

void Repairs::prove_indexes() {
  if (read_counter(*store_.readers().for_worker(), "indexes_unproved") == 0) return;
  store_.writer().write([](Transaction& transaction) {
    Mended mended;
    mend_indexes(transaction.database(), mended);
    for (Damage& line : mended.lines) {
      // An earlier format's keys differ without any damage. Only records that break a unique rule need a person.
      if (!line.lost) continue;
      line.found_at = transaction.wall();
      list_damage(transaction.database(), line);
    }
    transaction.database().run("DELETE FROM counters WHERE name = 'indexes_unproved'");
  });
}

Survey Repairs::survey_now(Depth depth) {
  std::unique_ptr<Database> database;
  try {
    database = store_.readers().open_another();
  } catch (const Problem& problem) {
    if (!store_.damage_signs().pending()) throw;
    return {{problem.what()}, true};
  }
  const StatementCheck check(*database, [this] {
    if (stopping_) throw Problem(code::overloaded, "The server is stopping");
  });
  Survey found = survey(*database, depth);
  check.throw_objection();
  return found;
}

void Repairs::look_into(const std::string& sign) {
  if (!sign.empty()) log::warn("The database may be damaged, and is being checked: {}", sign);
  const Survey found = survey_now(Depth::whole);
  if (found.findings.empty()) {
    log::info("The database is sound");
    store_.writer().take_over([](Database& database) { database.script("PRAGMA shrink_memory"); });
    // A write may have covered the damage since it hid a record from a mirror.
    if (!sign.empty()) reconcile_mirrors();
  } else {
    log::error("The database is damaged: {}", found.findings.front());
    repair(found);
  }
  store_.readers().close_idle();
}

void Repairs::reconcile_mirrors() {
  const LaneSteering steering(dispatcher_);
  for (const LaneState& mirror : DeliveryView(dispatcher_).mirror_lanes()) steering.ask_for_reconcile(mirror.id());
}

void Repairs::repair(const Survey& found) {
  RepairRules rules{store_.folder(), store_.disk().free_bytes() - store_.disk().floor_bytes() / 2,
                    store_.clock().wall()};
  const bool lacks_room = found.pages_are_broken && !has_room_to_salvage(rules, copies_to_rewrite);
  // The pages stay broken, so nothing must be left to read from the outbox's tail.
  if (lacks_room) store_.writer().write([](Transaction& /*transaction*/) {});
  Mended mended;
  const auto work = [&](Database& database) {
    rules.known.last_seq = store_.writer().last_seq();
    // It may hold a page as it was before the damage, or before the damage went away.
    if (!found.pages_are_broken) sqlite3_db_release_memory(database.handle());
    mended = !found.pages_are_broken ? mend_in_place(database, found, rules)
             : lacks_room            ? pass_over_unreadable(database, rules)
                                     : rewrite_in_use(database, rules);
  };
  try {
    saver_.hold_saves([&](std::optional<std::int64_t> token) {
      rules.known.queue_token = token;
      store_.writer().take_over(work);
      if (mended.owes_again) return dispatcher_.rebuild_queue();
      // The next save carries this. A kill before it has the queue rebuilt, which reconciles too.
      if (found.pages_are_broken && !lacks_room) reconcile_mirrors();
    });
  } catch (const Problem& problem) {
    if (problem.is(code::storage_error)) ask_for_survey_at_start(store_.folder());
    throw;
  }
  log_mended(mended);
  if (!mended.lines.empty()) store_.damage_signs().note_mended(mended.lines.front().detail);
  if (mended.lost_something() && !mended.owes_again) {
    // So that the rebuild repeats nothing that was delivered meanwhile.
    dispatcher_.try_again_now();
    save_and_disown_queue(saver_);
    dispatcher_.rebuild_queue();
  }
  if (lacks_room) throw no_room_to_salvage(rules, copies_to_rewrite);
}

}  // namespace outboxd
