// What the write routes need for emitting, scheduling and cancelling.
#pragma once

#include "base/random.hpp"
#include "http/call.hpp"
#include "json/fields.hpp"
#include "json/writer.hpp"
#include "writes/writes.hpp"

namespace outboxd {

std::string read_event_body(const Call& call);
/// Makes up a key for a scheduled one that needs it.
Op read_emit(Fields& fields, Random& random);
Op read_cancel(Fields& fields);

void write_scheduling(JsonWriter& out, const Scheduling& scheduling);
Problem nothing_scheduled(std::string_view key);

}  // namespace outboxd
