#include "repair/scrub.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/log.hpp"
#include "repair/repairs.hpp"
#include "store/checksums/rows.hpp"
#include "store/tables/counters.hpp"

namespace outboxd {
namespace {

constexpr std::int64_t bytes_per_second = 512 * kib;
/// About what a row takes besides its value.
constexpr std::int64_t row_bytes = 100;
constexpr Duration save_interval = 1h;
/// Time switched off may come to count meanwhile.
constexpr Duration rest_interval = 10s;

/// What one step has read.
struct Reading {
  std::int64_t bytes = 0;
  std::optional<std::string> damage;
};

void check_record(const Rows& rows, Reading& reading) {
  const RecordRow row = RecordRow::read(rows);
  reading.bytes += row_bytes + std::ssize(row.record.data.text());
  if (!row.is_sound()) reading.damage = fmt::format("The record {} fails its checksum", row.key().subject());
}

void check_entry(const Rows& rows, Reading& reading) {
  const EntryRow row = EntryRow::read(rows);
  reading.bytes += row_bytes + std::ssize(row.entry.event.body);
  if (!row.is_sound()) reading.damage = fmt::format("Event {} fails its checksum", number(row.entry.seq));
}

}  // namespace

Scrub::Scrub(Store& store, Repairs& repairs, Duration every)
    : store_(store), repairs_(repairs), every_(every), saved_at_(store.clock().now()) {
  const auto database = store.readers().for_worker();
  const auto kept = [&](const char* name, std::int64_t most) {
    return std::clamp<std::int64_t>(read_counter(*database, name), 0, most);
  };
  stage_ = static_cast<Stage>(kept("scrub/stage", static_cast<std::int64_t>(Stage::pages)));
  position_ = read_counter(*database, "scrub/position");
  finished_on_ = last_finished(*database).value_or(WallTime());
  if (store.is_new()) {
    began_at_ = saved_at_;
  } else if (database->integer("SELECT 1 FROM counters WHERE name = 'scrub/began_at'")) {
    began_at_ = Instant(Duration(kept("scrub/began_at", millis(saved_at_))));
  }
  if (!store.is_new()) return;
  try {
    save();
  } catch (const Problem&) {
    // The next start then begins a pass early.
  }
}

std::optional<WallTime> Scrub::last_finished(Database& database) {
  const std::int64_t time = read_counter(database, "scrub/finished_on");
  return time > 0 && time < 2 * box_time_max ? std::optional(WallTime(Duration(time))) : std::nullopt;
}

bool Scrub::is_due() const { return !began_at_ || store_.clock().age(*began_at_) >= every_; }

void Scrub::begin_pass() {
  stage_ = Stage::records;
  position_ = 0;
  began_at_ = saved_at_ = store_.clock().now();
}

Duration Scrub::run_once() {
  const BoxClock& clock = store_.clock();
  if (stage_ == Stage::resting) {
    if (!is_due()) return std::min(every_, rest_interval);
    begin_pass();
  }
  if (stage_ == Stage::pages) {
    finish();
    return 0ms;
  }
  const Duration pause = read_rows();
  if (clock.now() >= saved_at_ + save_interval) save();
  return pause;
}

Duration Scrub::read_rows() {
  const bool in_records = stage_ == Stage::records;
  Reading reading;
  std::int64_t reached = position_;
  bool is_at_end = true;
  try {
    const auto database = store_.readers().for_worker();
    Rows rows = database->query(in_records ? "SELECT *, rowid FROM records WHERE rowid > ? ORDER BY rowid"
                                           : "SELECT *, seq FROM outbox WHERE seq > ? ORDER BY seq",
                                position_);
    while (reading.bytes < bytes_per_second / 2 && !(is_at_end = !rows.next())) {
      const std::int64_t rowid = rows.integer(rows.columns() - 1);
      (in_records ? check_record : check_entry)(rows, reading);
      reached = std::max(reached, rowid);
    }
  } catch (const Problem& problem) {
    // The survey that this has brought on reads the rest.
    if (!problem.is(code::storage_error) || !store_.damage_signs().pending()) throw;
    is_at_end = true;
  }
  if (reading.damage) store_.damage_signs().raise(*reading.damage);
  if (is_at_end || reached == position_) {
    stage_ = in_records ? Stage::outbox : Stage::pages;
    reached = 0;
  }
  position_ = reached;
  return Duration(1000 * reading.bytes / bytes_per_second);
}

void Scrub::finish() {
  const Survey found = repairs_.survey_now(Depth::pages);
  if (!found.findings.empty()) store_.damage_signs().raise(found.findings.front());
  stage_ = Stage::resting;
  finished_on_ = store_.clock().wall();
  save();
  log::debug("The scrub has read everything");
}

void Scrub::save() {
  saved_at_ = store_.clock().now();
  store_.writer().write([&](Transaction& transaction) {
    Database& database = transaction.database();
    write_counter(database, "scrub/stage", static_cast<std::int64_t>(stage_));
    write_counter(database, "scrub/position", position_);
    write_counter(database, "scrub/finished_on", millis(finished_on_));
    write_counter(database, "scrub/began_at", millis(began_at_.value_or(Instant())));
  });
}

}  // namespace outboxd
