#pragma once

#include "store/tables/outbox.hpp"

namespace outboxd {

/// Most ids carry it. That of an event that was scheduled is known only while the event is retained.
inline std::optional<Seq> find_seq_of_event(Database& database, std::string_view id) {
  if (!is_fixed_event_id(id)) return seq_of_event_id(id);
  const auto seq =
      database.integer("SELECT seq FROM outbox WHERE substr(body, 12, 1) = 'z' AND substr(body, 8, 28) = ?", id);
  return seq ? std::optional(Seq{*seq}) : std::nullopt;
}

/// The entry that first held the event.
inline std::optional<Entry> find_event(Database& database, std::string_view id) {
  const auto seq = find_seq_of_event(database, id);
  auto entry = seq ? find_entry(database, *seq) : std::nullopt;
  if (entry && entry->event.id() != id) entry.reset();
  return entry;
}

}  // namespace outboxd
