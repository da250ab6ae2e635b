#pragma once

#include "store/tables/outbox.hpp"

namespace outboxd {

/// The entry that first held the event.
inline std::optional<Entry> find_event(Database& database, std::string_view id) {
  std::optional<Seq> seq = seq_of_event_id(id);
  if (is_fixed_event_id(id)) {
    seq = Seq{database.integer("SELECT seq FROM outbox WHERE substr(body, 12, 1) = 'z' AND substr(body, 8, 28) = ?", id)
                  .value_or(0)};
  }
  auto entry = seq ? find_entry(database, *seq) : std::nullopt;
  if (entry && entry->event.id() != id) entry.reset();
  return entry;
}

}  // namespace outboxd
