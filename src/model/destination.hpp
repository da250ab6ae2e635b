#pragma once

#include <memory>
#include <optional>
#include <string>

#include "model/filter.hpp"
#include "model/kind.hpp"

namespace outboxd {

enum class Ordering { subject, strict, none };

std::string_view name_of(Ordering ordering);

/// A signing secret that was rotated out and still signs for a while.
struct RetiringSecret {
  std::string secret;
  Instant until;
};

struct Destination {
  DestinationId id{};
  std::string name;
  const Kind* kind = nullptr;

  Filter filter;
  /// Updates carry `changed` and `previous`.
  bool includes_previous = false;
  bool backfill = false;
  Ordering ordering = Ordering::subject;
  std::int64_t concurrency = 16;
  Duration timeout = 15s;
  RetryPolicy retry;
  /// Which of its waits was not given, and took the other's value because its own default would have crossed that.
  enum class Follower { none, base, cap } retry_follower = Follower::none;
  Duration cooldown = 5min;
  std::optional<Rate> rate_limit;
  /// The kind's own fields, as its `read_fields` wrote them, secrets included.
  JsonText fields;

  /// How many records the change to these settings may delete from a mirror. It is not stored.
  std::int64_t at_most = 0;
  bool from_file = false;
  std::optional<RetiringSecret> retiring;

  /// Throws a `Problem` that names the field at fault.
  static Destination read(std::string name, JsonView spec, const Kinds& kinds);

  /// Every field, with its default filled in unless that came from another field. `read` takes it back.
  JsonText spec() const { return spec_with(fields); }
  JsonText masked_spec() const;

  const KindTraits& traits() const { return kind->traits(); }

  /// The event with what this destination has asked to have included.
  std::shared_ptr<const Event> as_sent(std::shared_ptr<const Event> event) const;

  /// Deliveries of one group go out in order, one request at a time. Empty where the event is in no order.
  std::string group_of(const Event& event) const;

 private:
  JsonText spec_with(const JsonText& own_fields) const;
};

/// The kind that `spec` names. Throws a `Problem` if there is none.
const Kind& kind_of(JsonView spec, const Kinds& kinds);

}  // namespace outboxd
