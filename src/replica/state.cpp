#include "replica/state.hpp"

#include "base/crypto.hpp"
#include "base/problem.hpp"
#include "json/writer.hpp"

namespace outboxd {
namespace {

std::int64_t integer_of(JsonView json) { return json.integer().value_or(0); }

template <typename Time>
std::optional<Time> time_of(JsonView json) {
  return json.integer() ? std::optional(Time(Duration(integer_of(json)))) : std::nullopt;
}

/// Format 8 keeps a calendar time beside it.
Instant instant_of(JsonView json) {
  return Instant(Duration(integer_of(json.is(JsonType::object) ? json["instant"] : json)));
}

std::optional<ReplicaState> read_state(JsonView json) {
  const auto branch = Branch::parse(json["branch"].string());
  if (!branch) return std::nullopt;
  ReplicaState state{.branch = *branch,
                     .head = ObjectName::parse(*branch, json["head"].string()),
                     .is_cut = json["is_cut"].is_true(),
                     .has_base = json["has_base"].is_true(),
                     .lost_before = integer_of(json["lost_before"]),
                     .key_id = json["key_id"].string(),
                     .snapshot_bytes = integer_of(json["snapshot_bytes"]),
                     .changed_bytes = integer_of(json["changed_bytes"]),
                     .last_moment = ObjectName::parse(*branch, json["last_moment"].string()),
                     .behind_since = time_of<Instant>(json["behind_since"])};
  for (const JsonView id : json["tried"].elements()) state.tried.push_back(integer_of(id));
  if (const auto scan = json.find("scan")) {
    state.scan = {
        integer_of((*scan)["first"]),
        {static_cast<std::size_t>(integer_of((*scan)["table"])), base64_decode((*scan)["after"].string()).value_or("")},
        integer_of((*scan)["bytes"])};
  }
  for (const JsonView each : json["snapshots"].elements()) {
    state.snapshots.push_back({integer_of(each["first"]), integer_of(each["last"]), instant_of(each["whole_at"])});
  }
  if (const auto erased_at = json.find("erased_at")) state.erased_at = instant_of(*erased_at);
  // Format 8 has only the time of the latest moment, which is no earlier than the latest snapshot's end.
  if (const auto last_at = time_of<WallTime>(json["last_at"]); last_at && !state.snapshots.empty()) {
    const ObjectName at_least{.number = state.snapshots.back().last, .time = *last_at, .is_moment = true};
    state.last_moment = state.head && state.head->is_moment ? *state.head : at_least;
  }
  return state;
}

}  // namespace

std::optional<ReplicaState> ReplicaState::load(Database& database) {
  Rows rows = database.query("SELECT state FROM replica_state WHERE json_valid(state)");
  return rows.next() ? read_state(JsonView::trusted(rows.text(0))) : std::nullopt;
}

void ReplicaState::save(Database& database) const {
  JsonWriter out;
  out.begin_object().field("branch", branch.text()).field("tried", tried);
  if (head) out.field("head", head->text(branch));
  out.field("is_cut", is_cut).field("has_base", has_base).field("key_id", key_id);
  out.field("snapshot_bytes", snapshot_bytes).field("changed_bytes", changed_bytes);
  if (scan) {
    out.key("scan").begin_object().field("first", scan->first).field("table", scan->place.table);
    out.field("after", base64_encode(scan->place.after)).field("bytes", scan->bytes).end_object();
  }
  out.key("snapshots").begin_array();
  for (const Snapshot& each : snapshots) {
    out.begin_object().field("first", each.first).field("last", each.last);
    out.field("whole_at", millis(each.whole_at)).end_object();
  }
  out.end_array().field("lost_before", lost_before);
  if (erased_at) out.field("erased_at", millis(*erased_at));
  if (last_moment) out.field("last_moment", last_moment->text(branch));
  if (behind_since) out.field("behind_since", millis(*behind_since));
  const std::string text = out.end_object().take();
  database.run("INSERT OR REPLACE INTO replica_state VALUES (1, ?)", text);
}

}  // namespace outboxd
