#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.hpp"
#include "base/fields.hpp"
#include "base/json_writer.hpp"
#include "base/random.hpp"
#include "domain/notes.hpp"
#include "domain/sink.hpp"

namespace outboxd {

struct Destination;

/// One of a kind's fields that is never shown again.
struct SecretField {
  enum class Part {
    /// The whole string. Left out of a PUT, it keeps what is stored.
    whole,
    /// The credentials in a URL.
    credentials,
    /// The values of an object.
    values,
  };

  std::string_view name;
  Part part = Part::whole;
  /// For `values`: which keys hold secrets. Null means all.
  bool (*is_secret_key)(std::string_view key) = nullptr;
};

struct KindTraits {
  std::string_view name;
  /// Takes `collections`, coalesces, backfills by default and can be reconciled.
  bool is_index = false;
  /// Lives in the data folder, so a drill need not pause it.
  bool is_local = false;
  /// `events` has no default.
  bool needs_events = false;
  /// Has a `secret` that is made when absent and can be rotated.
  bool signs = false;
  std::vector<SecretField> secrets;
  /// For an index: the fields that say where the documents are. Changing one reconciles it.
  std::vector<std::string_view> address_fields;
};

/// What a sink is made from. The clock and randomness outlive it; `destination` does not outlive the call.
struct SinkContext {
  const Destination& destination;
  const BoxClock& clock;
  Random& random;
  std::shared_ptr<Notes> notes;
  /// The box's name, as in an event's `source`.
  std::string source;
  /// Unique to this data folder and its backups.
  std::string history;
};

/// One kind of destination. It outlives its sinks.
class Kind {
 public:
  virtual ~Kind() = default;

  virtual const KindTraits& traits() const = 0;

  /// Checks the kind's own fields, throwing `fields.invalid(…)`, and writes them to `out` with defaults filled in.
  /// Reading what it wrote must give the same again.
  virtual void read_fields(Fields& fields, JsonWriter& out) const = 0;

  /// Must not block on the network, nor throw because the destination is down: sends report that.
  virtual std::shared_ptr<Sink> make_sink(const SinkContext& context) const = 0;
};

using Kinds = std::vector<std::shared_ptr<const Kind>>;

}  // namespace outboxd
