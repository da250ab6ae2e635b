#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/time.hpp"
#include "json/view.hpp"
#include "model/record.hpp"

namespace outboxd {

/// Never reused, so a destination made again under an old name inherits nothing.
enum class DestinationId : std::int64_t {};

/// What an event says, before it has a place in the outbox.
struct Fact {
  std::string type;
  std::optional<std::string> subject;
  /// The subject is a record's, and the event names its collection and id.
  bool about_record = false;
  JsonView data;
  /// As in `Event`.
  std::string change;
  /// For the `deleted` event that tells of an erasure. Its data is `{}`.
  bool erased = false;
  /// For an event whose id was fixed before its seq. Otherwise empty.
  std::string id;

  /// `verb` is `created`, `updated`, `deleted` or `snapshot`.
  static Fact of_record(const RecordKey& key, std::string_view verb, JsonView data);
};

/// What a template can name.
struct EventScope {
  EventScope(JsonView whole, JsonView added = JsonView::trusted("{}")) : event(whole), change(added) {}

  JsonView event;
  JsonView change;
};

struct Event {
  Seq seq{};
  std::string type;
  std::optional<std::string> subject;
  bool about_record = false;
  /// The whole event as JSON: the same bytes wherever it goes.
  std::string body;
  /// From the write that made it, or empty.
  std::string traceparent;
  /// What an update changed, as `describe_change` gives it. Empty for other events, and where it is not known.
  std::string change;
  /// The members of `change` end the body.
  bool shows_change = false;

  /// Stored events are rendered by this whenever they are read, so its bytes must never change.
  static Event make(const Fact& fact, Seq seq, std::uint64_t random, WallTime time, std::string_view source);

  std::string_view id() const;
  WallTime timestamp() const;
  JsonView json() const { return JsonView::trusted(body); }
  JsonView data() const;
  EventScope scope() const {
    return change.empty() ? EventScope(json()) : EventScope(json(), JsonView::trusted(change));
  }
  /// Adds `changed` and `previous` to the body, for whoever has asked for them.
  void show_change();
  /// Whether it is a record's event with this verb, such as `deleted`.
  bool is_record(std::string_view verb) const;
  bool is_erasure() const;
  /// Only for an event about a record.
  RecordKey record_key() const { return RecordKey::of_subject(subject.value()); }
};

/// One row of the outbox. A redrive or replay is a new entry, for one destination, that carries an old event.
struct Entry {
  Seq seq{};
  Instant at;
  /// Empty where the entry is for every destination whose filter takes it.
  std::optional<DestinationId> target;
  Event event;
  /// For a redrive: what the sink knew when the delivery died, such as the recipients already served.
  std::string sink_state;
  /// The event's timestamp, plus the age that the event had when this entry was made. Set only where it was read from
  /// the outbox.
  WallTime timestamp;
};

/// An id that is like any other, but carries no seq.
std::string fixed_event_id(std::uint64_t high, std::uint64_t low);
bool is_fixed_event_id(std::string_view id);
/// Other ids carry their event's seq, so finding one needs no index.
std::optional<Seq> seq_of_event_id(std::string_view id);

/// Types under `outboxd.` are the box's own.
bool is_own_type(std::string_view type);

/// Throws a `Problem` unless an application may emit this.
void check_emitted(const Fact& fact);

}  // namespace outboxd
