// What the write routes need for scheduling and cancelling.
#pragma once

#include "base/random.hpp"
#include "json/fields.hpp"
#include "json/writer.hpp"
#include "writes/writes.hpp"

namespace outboxd {

/// An event that repeats or reports needs none.
JsonView read_emitted_data(Fields& fields);
/// Reads when and how an `emit` with its data is scheduled, and makes up a key if it needs one.
void read_timing(Fields& fields, Op& emit, Random& random);
Op read_cancel(Fields& fields);

void write_scheduling(JsonWriter& out, const Scheduling& scheduling);
Problem nothing_scheduled(std::string_view key);

}  // namespace outboxd
