#pragma once

#include "store/tables/outbox.hpp"

namespace outboxd {

/// The entry that first held the event.
inline std::optional<Entry> find_event(Database& database, std::string_view id) {
  const auto seq = seq_of_event_id(id);
  auto entry = seq ? find_entry(database, *seq) : std::nullopt;
  if (entry && entry->event.id() != id) entry.reset();
  return entry;
}

}  // namespace outboxd
