#pragma once

#include "base/json_writer.hpp"
#include "monitoring/status.hpp"

namespace outboxd {

// JSON shapes that more than one resource shows.

/// `{id, seq, created_at, updated_at, data}`
void write_record_item(JsonWriter& out, const Record& record);
/// What a try came to, as members of the object being written.
void write_answer(JsonWriter& out, const Attempt& attempt);
void write_lane_status(JsonWriter& out, const LaneStatus& lane);

}  // namespace outboxd
