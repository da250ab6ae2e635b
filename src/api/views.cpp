#include "api/views.hpp"

#include "base/text.hpp"
#include "delivery/lookup.hpp"
#include "model/limits.hpp"
#include "store/store.hpp"
#include "store/tables/outbox.hpp"

namespace outboxd {

void write_record_item(JsonWriter& out, const Record& record) {
  out.begin_object().field("id", record.id).field("seq", record.seq).field("created_at", record.created_at);
  out.field("updated_at", record.updated_at);
  if (record.origin) out.field("source", record.source());
  out.field("data", record.data).end_object();
}

void write_answer(JsonWriter& out, const Attempt& attempt) {
  const auto unless_empty = [](const std::string& text) { return text.empty() ? std::nullopt : std::optional(text); };
  out.field("verdict", name_of(attempt.verdict)).field("duration_ms", attempt.duration.count());
  out.field("status", attempt.status == 0 ? std::nullopt : std::optional(attempt.status));
  const std::string excerpt(clip(attempt.excerpt, limits::excerpt_bytes_max));
  out.field("error", unless_empty(attempt.error)).field("excerpt", unless_empty(excerpt));
  if (excerpt.size() < attempt.excerpt.size()) out.field("excerpt_cut", true);
}

void write_wait(JsonWriter& out, Database& database, const DeliveryTrace& trace) {
  if (trace.state != DeliveryState::pending && trace.state != DeliveryState::delayed) return;
  out.key("waiting").begin_object().field("for", name_of(trace.wait));
  if (const auto ahead = trace.behind ? find_entry(database, *trace.behind) : std::nullopt) {
    out.field("event_id", ahead->event.id());
  }
  out.end_object();
}

void write_lane_status(JsonWriter& out, const LaneStatus& lane) {
  const Destination& destination = lane.target->destination;
  out.begin_object()
      .field("name", destination.name)
      .field("kind", destination.traits().name)
      .field("state", lane.state);
  out.field("reason", lane.reason).field("failing_since", lane.failing_since).field("next_try_at", lane.next_try_at);
  out.field("pending", lane.tally.pending)
      .field("pending_bytes", lane.tally.pending_bytes)
      .field("in_flight", lane.in_flight);
  out.field("delivered", lane.tally.delivered).field("dead", lane.dead);
  out.field("delayed", lane.tally.delayed).field("held", lane.tally.held).field("retrying", lane.retrying);
  out.field("behind", lane.behind).field("overlap_until", lane.overlap_until);
  out.field("oldest_pending_seconds", seconds(lane.oldest_pending)).field("last_error", lane.last_error);
  if (const auto& workers = lane.workers) {
    out.key("workers").begin_object().field("waiting", workers->waiting).field("absent", workers->are_absent);
    out.field("last_seen_at", workers->last_seen_at).end_object();
  }
  out.field("ordering", name_of(destination.ordering)).field("reconciling", lane.reconciling).key("backfill");
  if (lane.backfill) {
    out.begin_object().field("done", lane.backfill->done).field("total", lane.backfill->total).end_object();
  } else {
    out.value(std::nullopt);
  }
  out.end_object();
}

std::pair<std::string, std::string> follow_after(Store& store) {
  return {"Follow-After", std::to_string(number(store.writer().last_seq()))};
}

}  // namespace outboxd
