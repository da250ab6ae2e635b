#include "files/long_job.hpp"

#include <algorithm>
#include <future>
#include <thread>

#include "store/store.hpp"
#include "store/tables/records.hpp"
#include "writes/ownership.hpp"
#include "writes/writes.hpp"

namespace outboxd {
namespace {

/// A group's size bounds how long a job keeps another write waiting. It is large only while nobody else has written, as
/// large groups share their syncs and pages.
constexpr std::size_t group_rows_least = 128;
constexpr std::size_t group_rows_most = 2000;
/// Of records, events and old values.
constexpr std::size_t group_bytes_a_row = 2 * kib;
constexpr Duration pause_max = 50ms;

/// About what a stored row costs besides its record and id, which it holds twice: the event's envelope, mostly.
constexpr std::int64_t stored_overhead_bytes = 340;

/// Once as the record, and once in its event.
std::int64_t stored_bytes(std::int64_t rows, std::int64_t bytes) { return 2 * bytes + rows * stored_overhead_bytes; }

}  // namespace

LongJob::LongJob(Store& store, std::string_view name, std::string collection, Rights rights, bool notifies)
    : store_(store),
      collection_(std::move(collection)),
      rights_(std::move(rights)),
      scratch_(store, name),
      stage_(scratch_),
      notifies_(notifies) {}

void LongJob::begin() {
  prepare();
  stage_.rewind(order_);
  last_seq_ = store_.writer().last_seq();
  has_begun_ = true;
}

void LongJob::write_group() {
  if (!has_begun_) begin();
  const auto queue = [&](std::vector<StagedRow> rows) {
    for (StagedRow& row : rows) next_bytes_ += next_rows_.emplace_back(std::move(row)).data.text().size();
  };
  const std::size_t size = has_company_ ? group_rows_least : group_rows_most;
  if (next_rows_.empty()) queue(stage_.take(size));

  WriteRequest request{.notifies = notifies_, .rights = &rights_};
  request.ops.reserve(size);
  for (StagedRow& row : next_rows_) {
    if (request.ops.size() == size) break;
    request.ops.push_back({.verb = row.removes() ? Op::Verb::remove : Op::Verb::put,
                           .key = {collection_, row.id},
                           .judge = [this, &row](const std::optional<Record>& stored) { return judge(row, stored); }});
  }

  // The next rows are read while the writer is busy with these.
  std::future<std::vector<StagedRow>> ahead;
  if (next_rows_.size() < 2 * size && next_bytes_ < 2 * size * kib) {
    ahead = std::async(std::launch::async, [&] { return stage_.take(size); });
  }
  const auto start = std::chrono::steady_clock::now();
  const auto receipts = write_some(store_.writer(), request, group_rows_least, size * group_bytes_a_row);
  const auto took = std::chrono::steady_clock::now() - start;

  std::int64_t events = 0;
  for (const Receipt& receipt : receipts) {
    const StagedRow& row = next_rows_.front();
    Effect effect = receipt.created ? Effect::created : Effect::updated;
    if (row.removes()) effect = Effect::deleted;
    if (!receipt.event_id) effect = receipt.key ? Effect::unchanged : Effect::passed_over;
    count(row, effect);
    events += receipt.event_id ? 1 : 0;
    ++done_;
    next_bytes_ -= row.data.text().size();
    next_rows_.pop_front();
  }
  if (ahead.valid()) queue(ahead.get());
  give_way(events, took);
}

/// While others write too, they get the writer to themselves for as long as we had it.
void LongJob::give_way(std::int64_t events, std::chrono::nanoseconds took) {
  const Seq before = std::exchange(last_seq_, store_.writer().last_seq());
  if (number(last_seq_) - number(before) <= events) return;
  has_company_ = true;
  if (done() < total()) std::this_thread::sleep_for(std::min<std::chrono::nanoseconds>(took, pause_max));
}

void LongJob::rehearse() {
  foresee([&](const StagedRow& row, Effect effect, std::size_t /*bytes*/) { count(row, effect); });
  done_ = total();
}

void LongJob::foresee(const Visit& visit) {
  stage_.rewind(order_);
  for (auto rows = stage_.take(group_rows_least); !rows.empty(); rows = stage_.take(group_rows_least)) {
    const auto database = store_.readers().for_api();
    database->run("BEGIN");
    const auto catalog = Catalog::of(*database);
    for (StagedRow& row : rows) {
      const auto stored = find_record_to_replace(*database, {collection_, row.id});
      const auto data = judge(row, stored);
      if (data) {
        refuse_if_followed(catalog->rules(collection_));
        refuse_if_peer_owns(*database, {collection_, row.id}, stored);
      }
      Effect effect = stored ? Effect::updated : Effect::created;
      if (stored && stored->data == data) effect = Effect::unchanged;
      if (row.removes()) effect = Effect::deleted;
      visit(row, data ? effect : Effect::passed_over, data ? row.id.size() + data->text().size() : 0);
    }
  }
}

void LongJob::check_owners() {
  foresee([](const StagedRow& /*row*/, Effect /*effect*/, std::size_t /*bytes*/) {});
}

void LongJob::check_room(std::int64_t bytes) {
  if (stored_bytes(total(), bytes) <= scratch_.room()) return;
  // Rows that are stored already need no room, so an interrupted job can still be finished.
  std::int64_t needed = 0;
  foresee([&](const StagedRow& /*row*/, Effect effect, std::size_t size) {
    if (effect == Effect::created || effect == Effect::updated)
      needed += stored_bytes(1, static_cast<std::int64_t>(size));
  });
  scratch_.demand_room_for(needed);
}

}  // namespace outboxd
