#include "delivery/actions/later_versions.hpp"

#include <algorithm>

#include "store/store.hpp"
#include "store/tables/outbox.hpp"
#include "store/tables/records.hpp"

namespace outboxd {

bool LaterVersions::has_one_arrived(const StoredDeadLetter& letter) {
  if (letter.is_superseded || letter.subject.empty()) return letter.is_superseded;
  // Without ordering, one may have arrived before there was a letter to mark.
  const auto record = find_sound_record(*store_.readers().for_api(), RecordKey::of_subject(letter.subject));
  const auto latest =
      record && record->seq > letter.event ? find_entry(*store_.readers().for_api(), record->seq) : std::nullopt;
  return latest && std::ranges::any_of(tracer_.trace(*latest), [&](const DeliveryTrace& trace) {
           return trace.destination == letter.destination_name && trace.state == DeliveryState::delivered;
         });
}

bool LaterVersions::is_one_owed(const StoredDeadLetter& letter) const {
  for (Seq below = seq_max; const auto owed = view_.last_owed_about(letter.destination, letter.subject, below);) {
    if (*owed <= letter.event) break;
    // It may be the redrive of a still older version.
    const auto entry = find_entry(*store_.readers().for_api(), *owed);
    if (entry && entry->event.seq > letter.event) return true;
    below = *owed;
  }
  return false;
}

}  // namespace outboxd
