// Rows that hold their own checksums. `mended_rows.cpp` mends those of `records` and `outbox` from each other.
#pragma once

#include <array>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "model/event.hpp"
#include "sqlite/database.hpp"

namespace outboxd {

inline constexpr auto record_verbs = std::to_array<std::string_view>({"created", "updated", "deleted", "snapshot"});

/// XXH3 of the numbers and of each text. It is stored, so it must never change.
std::int64_t checksum_of(std::initializer_list<std::int64_t> numbers, std::initializer_list<std::string_view> texts);

/// Whether the row's column `checksum` is that of all the columns before it.
bool ends_with_its_checksum(const Rows& row);

/// All that can be asked of a record's data or an event's body that has no checksum to go by.
bool is_json_object(std::string_view text);

/// A row of `records` as it was read, sound or not.
struct RecordRow {
  std::string collection;
  Record record;
  /// Empty only through damage.
  std::optional<std::int64_t> checksum;

  /// `rows` selects `*`, and may select more after it.
  static RecordRow read(const Rows& rows);

  RecordKey key() const { return {collection, record.id}; }
  bool is_sound() const;
  /// The record as it was written, if that can be proved from its retained event.
  std::optional<Record> mended(Database& database) const;
};

std::int64_t checksum_of(std::string_view collection, const Record& record);

/// The upper half still proves the entry where only a time is damaged.
std::int64_t with_times(std::int64_t checksum, Instant at, WallTime timestamp);

/// A row of `outbox` as it was read, sound or not. One that repeats an event holds only that event's seq.
struct EntryRow {
  Entry entry;
  WallTime timestamp;
  std::int64_t bytes = 0;
  /// Of the entry, with that of its two times mixed into the lower half. Empty only through damage.
  std::optional<std::int64_t> checksum;
  /// Of the event's `change`, if it has one.
  std::optional<std::int64_t> change_checksum;

  /// `rows` selects `*`.
  static EntryRow read(const Rows& rows);
  static std::optional<EntryRow> find(Database& database, Seq seq);

  bool repeats() const { return entry.event.seq != entry.seq; }
  bool is_sound() const;
  /// The entry as it was written, if that can be proved from its record or from what is left of it. A change that
  /// cannot be proved is left out, and such a time is that of a later entry.
  std::optional<Entry> mended(Database& database) const;
};

/// Without its times. Formats up to 8 stored this, and such a row is still sound.
std::int64_t checksum_of(const Entry& entry);

/// What the event counts for in `events_bytes`.
std::int64_t bytes_of(const Event& event);

/// Stores the entry with its checksum, and its event's body whole. Returns its bytes.
std::int64_t insert_entry(Database& database, const Entry& entry, WallTime timestamp);

/// With the entry's seq, type, subject and timestamp, all that `Event::make` was given.
struct EventParts {
  std::uint64_t nonce = 0;
  std::string_view source;
  JsonView data;
};

/// The same, but it stores each part once, and no body.
std::int64_t insert_entry_in_parts(Database& database, const Entry& entry, const EventParts& parts);

/// An event's type, from the columns of these names.
std::string whole_type(std::string_view type, std::string_view subject, bool about_record);

}  // namespace outboxd
