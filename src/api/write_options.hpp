#pragma once

#include <optional>
#include <string>

#include "http/call.hpp"
#include "writes/writes.hpp"

namespace outboxd {

// The headers and parameters that any write may carry. Each function throws a `Problem` if what it reads is ill-formed.

namespace param {

extern const DurationParameter wait;
extern const HeaderParameter idempotency_key;
extern const HeaderParameter traceparent;

}  // namespace param

/// `If-Match` and `If-None-Match`.
Precondition read_precondition(const Request& request);
std::optional<Idempotency> read_idempotency(const Call& call, std::string_view body);
/// Empty if there is none. An invalid one is ignored, as Trace Context asks.
std::string read_traceparent(const Call& call);

}  // namespace outboxd
