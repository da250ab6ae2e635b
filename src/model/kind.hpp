#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.hpp"
#include "base/random.hpp"
#include "json/fields.hpp"
#include "json/writer.hpp"
#include "model/field.hpp"
#include "model/notes.hpp"
#include "model/sink.hpp"

namespace outboxd {

struct Destination;

struct KindTraits {
  std::string_view name;
  /// For people: what to call it, and a few words on what it does.
  std::string_view label;
  std::string_view about;
  /// Takes `collections`, coalesces, backfills by default and can be reconciled.
  bool is_mirror = false;
  /// A mirror that is never the only copy of anything: `?wait` waits for it, and it drops whatever the box does not
  /// have, unasked.
  bool is_search_index = false;
  /// A mirror that keeps a history of its own, so its documents tell an erasure from a delete.
  bool hears_of_erasures = false;
  /// Lives in the data folder, so a drill need not pause it.
  bool is_local = false;
  /// `events` has no default.
  bool needs_events = false;
  /// Its deliveries are read by people, who are not told of erasures.
  bool is_for_people = false;
  /// Its receivers ask for each delivery and lease it, so its sink sends nothing.
  bool is_pulled = false;
  /// Has a `secret` that is made when absent and can be rotated.
  bool signs = false;
  /// Its own settings, beside those that every destination has.
  FieldList fields;
};

/// Whether a change to a destination could free what waits: it has another address, other credentials or another limit.
bool may_end_waits(const Destination& before, const Destination& after);

/// What a sink is made from. The clock and randomness outlive it; `destination` does not outlive the call.
struct SinkContext {
  const Destination& destination;
  const BoxClock& clock;
  Random& random;
  std::shared_ptr<Notes> notes;
  /// The box's name, as in an event's `source`.
  std::string source;
  /// Unique to this data folder and its backups.
  std::string lineage;

  /// The kind's own fields, with every default filled in.
  JsonText settings() const;
};

/// What the template in one of a kind's fields gives for an event.
struct FilledTemplate {
  std::string_view field;
  std::string text;
};

/// One kind of destination. It outlives its sinks.
class Kind {
 public:
  virtual ~Kind() = default;

  virtual const KindTraits& traits() const = 0;

  /// Checks the kind's own fields, throwing a `Problem`, and writes them to `out` as they are stored.
  /// Reading what it wrote gives the same again.
  void read_fields(Fields& fields, JsonWriter& out) const;

  /// Must not block on the network, nor throw because the destination is down: sends report that.
  virtual std::shared_ptr<Sink> make_sink(const SinkContext& context) const = 0;

  /// As a sink would fill them, and sending nothing. `settings` has every default. Throws `std::runtime_error` for an
  /// event that a sink would reject.
  virtual std::vector<FilledTemplate> fill_templates(JsonView /*settings*/, const Event& /*event*/) const { return {}; }

  /// Whether each delivery takes the place of what the destination holds for its record, so that an old one must not
  /// follow a newer.
  virtual bool replaces_records(JsonView /*settings*/) const { return false; }

 private:
  /// For rules that span fields. Gets them once each has passed its own checks, and returns what to store, or throws
  /// `given.invalid(…)`. A default that depends on other fields is the sink's to work out: stored, it would pass for
  /// typed, and outlive a change of those fields.
  virtual JsonText complete(JsonText fields, const Fields& /*given*/) const { return fields; }
};

using Kinds = std::vector<std::shared_ptr<const Kind>>;

}  // namespace outboxd
