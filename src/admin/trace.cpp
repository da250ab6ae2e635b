#include "admin/trace.hpp"

#include "delivery/dispatcher.hpp"
#include "delivery/lane/payloads.hpp"
#include "delivery/progress_saver.hpp"
#include "store/dead_letters.hpp"
#include "store/outbox.hpp"
#include "store/progress.hpp"

namespace outboxd {
namespace {

DeliveryState how_it_ended(Database& database, const Sighting& sighting, const Event& event) {
  const Destination& destination = sighting.intake->destination();
  const Owed& ended = sighting.ended.value();
  if (is_dead(database, destination.id, event.seq, ended.seq)) return DeliveryState::dead;
  if (sighting.seen_delivered) return DeliveryState::delivered;
  if (Payloads::of(destination).died_with_another(database, destination.id, ended)) return DeliveryState::dead;
  return was_discarded(database, destination.id, ended.seq) ? DeliveryState::discarded : DeliveryState::delivered;
}

}  // namespace

std::vector<DeliveryTrace> Tracer::trace(const Entry& entry) {
  const Repeats repeats = entries_that_repeat(*store_.readers().for_api(), entry.seq);
  std::vector<Sighting> sightings = dispatcher_.sight_event(entry, repeats);
  saver_.save_dead_letters();
  const auto database = store_.readers().for_api();
  std::vector<DeliveryTrace> traces;
  for (Sighting& sighting : sightings) {
    if (sighting.ended) sighting.trace.state = how_it_ended(*database, sighting, entry.event);
    traces.push_back(std::move(sighting.trace));
  }
  return traces;
}

}  // namespace outboxd
