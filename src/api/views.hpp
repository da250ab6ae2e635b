#pragma once

#include "json/writer.hpp"
#include "monitoring/status.hpp"

namespace outboxd {

class Store;
struct DeliveryTrace;

// JSON shapes that more than one resource shows.

/// `{id, seq, created_at, updated_at, data}`
void write_record_item(JsonWriter& out, const Record& record);
/// What a try came to, as members of the object being written.
void write_answer(JsonWriter& out, const Attempt& attempt);
/// The member `waiting`, if the delivery is pending.
void write_wait(JsonWriter& out, Database& database, const DeliveryTrace& trace);
void write_lane_status(JsonWriter& out, const LaneStatus& lane);

/// The header that tells a reader of records where to follow the feed from. Take it before any record is read: a change
/// may then be in both, and none in neither.
std::pair<std::string, std::string> follow_after(Store& store);

}  // namespace outboxd
