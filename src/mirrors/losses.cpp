#include "mirrors/losses.hpp"

#include <fmt/core.h>

#include "mirrors/witness.hpp"
#include "model/mirror.hpp"
#include "store/tables/damage.hpp"
#include "store/tables/erased.hpp"
#include "store/tables/jumps.hpp"
#include "store/tables/records.hpp"

namespace outboxd {
namespace {

/// No clock takes a box's seq further, and there must be room left to write.
constexpr Seq version_max{(std::int64_t{1} << 52) + (std::int64_t{1} << 51)};

/// A jump that has been asked for is made by the next commit.
void make_due_jump(Store& store) {
  store.writer().write([](Transaction& /*transaction*/) {});
}

void pass_foreign_versions(Store& store, DestinationId mirror, Seq highest) {
  if (highest > version_max) {
    throw Problem(code::mirror_unavailable,
                  fmt::format("The mirror holds a record at seq {}, which no box has written", number(highest)),
                  "Delete that record there.");
  }
  if (highest > store.writer().last_seq()) make_due_jump(store);
  if (highest <= store.writer().last_seq()) return;
  store.writer().skip_seqs(highest);
  store.writer().write([&](Transaction& transaction) {
    MirrorPast past = load_mirror_past(transaction.database(), mirror);
    past.foreign_through = highest;
    save_mirror_past(transaction.database(), mirror, past);
  });
}

}  // namespace

Losses::Losses(Store& store, const Destination& mirror, Seq highest) : store_(store) {
  pass_foreign_versions(store, mirror.id, highest);
  const auto database = store.readers().for_worker();
  past_ = load_mirror_past(*database, mirror.id);
  is_in_doubt_ = store.damage_signs().pending() || !summarise_damage(*database).lost.empty();
}

bool Losses::is_lost(const RecordKey& key, Seq held) const {
  const auto database = store_.readers().for_worker();
  if (find_erasure(*database, store_.lineage(), key.subject()) > held) return false;
  const auto record = find_record_to_replace(*database, key);
  if (record && is_damaged(*record)) return record->seq > past_.overruled_through;
  if (held <= past_.overruled_through) return false;
  if (record) return held > record->seq;
  return is_in_doubt_ || held <= past_.foreign_through || !is_in_history(*database, held);
}

void give_up_losses(Store& store, DestinationId mirror) {
  store.writer().write([&](Transaction& transaction) {
    MirrorPast past = load_mirror_past(transaction.database(), mirror);
    past.overruled_through = transaction.last_seq();
    save_mirror_past(transaction.database(), mirror, past);
  });
}

bool may_have_losses(Store& store, DestinationId mirror) {
  make_due_jump(store);
  consult_witness(store);
  const auto database = store.readers().for_worker();
  const MirrorPast past = load_mirror_past(*database, mirror);
  const Seq settled = std::max(past.begun_at, past.overruled_through);
  if (end_of_lost_history(*database) > settled) return true;
  return find_next_jump(*database, settled) && !summarise_damage(*database).lost.empty();
}

}  // namespace outboxd
