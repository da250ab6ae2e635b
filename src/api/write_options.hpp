#pragma once

#include <optional>
#include <string>

#include "http/call.hpp"
#include "writes/writes.hpp"

namespace outboxd {

// The headers and parameters that any write may carry. Each throws a `Problem` if what it reads is ill-formed.

/// `If-Match` and `If-None-Match`.
Precondition read_precondition(const Request& request);
std::optional<Idempotency> read_idempotency(const Request& request, std::string_view body);
/// Empty if there is none. An invalid one is ignored, as Trace Context asks.
std::string read_traceparent(const Request& request);
/// `?wait=`
std::optional<Duration> read_wait(const Call& call);

}  // namespace outboxd
