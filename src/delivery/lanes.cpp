#include "delivery/lanes.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "store/progress.hpp"

namespace outboxd {

Problem no_such_destination(std::string_view name) {
  return {code::not_found, "There is no destination " + quote(name), "GET /v1/destinations lists them."};
}

Lane& Lanes::add(Database& database, const Destination& destination) {
  const auto notes = std::make_shared<Notes>();
  load_notes(database, destination.id, *notes);
  auto lane = std::make_unique<Lane>(services_, destination, load_filters(database, destination.id), notes);
  services_.budget.lanes = lanes_.size() + 1;
  return **lanes_.insert(std::ranges::upper_bound(lanes_, destination.name, {}, &Lane::name), std::move(lane));
}

void Lanes::remove(const Lane& lane) {
  lanes_.erase(std::ranges::find(lanes_, &lane, &std::unique_ptr<Lane>::get));
  services_.budget.lanes = lanes_.size();
}

Lane* Lanes::find(std::string_view name) const {
  const auto found = std::ranges::find(lanes_, name, &Lane::name);
  return found == lanes_.end() ? nullptr : found->get();
}

Lane* Lanes::find(DestinationId id) const {
  const auto found = std::ranges::find(lanes_, id, &Lane::id);
  return found == lanes_.end() ? nullptr : found->get();
}

Lane& Lanes::named(std::string_view name) const {
  Lane* lane = find(name);
  if (lane == nullptr) throw no_such_destination(name);
  return *lane;
}

}  // namespace outboxd
