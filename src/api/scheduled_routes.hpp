// What the write routes need for scheduling and cancelling.
#pragma once

#include "base/random.hpp"
#include "json/fields.hpp"
#include "json/writer.hpp"
#include "writes/writes.hpp"

namespace outboxd {

/// Reads `deliver_at`, `delay` and `key` into an `emit`, and makes up a key if it needs one.
void read_timing(Fields& fields, Op& emit, Random& random);
Op read_cancel(Fields& fields);

void write_scheduling(JsonWriter& out, const Scheduling& scheduling);
Problem nothing_scheduled(std::string_view key);

}  // namespace outboxd
