#include "sources/outboxd/wire.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "json/fields.hpp"
#include "model/copy_id.hpp"

namespace outboxd::follow {
namespace {

constexpr std::size_t digest_digits = 16;

template <typename Value>
Value required(Fields& fields, std::string_view name, std::optional<Value> value) {
  if (!value) throw fields.invalid(name, "is required");
  return std::move(*value);
}

std::int64_t number_in(Fields& fields, std::string_view name) {
  return required(fields, name, fields.integer(name, 0, number(seq_max)));
}

std::vector<JsonView> list_in(Fields& fields, std::string_view name) {
  const auto list = fields.any(name);
  if (!list || !list->is(JsonType::array)) throw fields.invalid(name, "must be a list");
  return list->elements();
}

std::vector<std::size_t> places_in(Fields& fields, std::string_view name) {
  std::vector<std::size_t> places;
  for (const JsonView place : list_in(fields, name)) {
    const std::int64_t at = place.integer().value_or(-1);
    if (at < 0) throw fields.invalid(name, "must hold whole numbers");
    places.push_back(static_cast<std::size_t>(at));
  }
  return places;
}

JsonWriter begin_answer(const Sender& sender) {
  JsonWriter out;
  out.begin_object().field("box", sender.box).field("has_erased", sender.has_erased);
  return out;
}

Sender sender_in(Fields& fields) {
  return {fields.required_string("box"), required(fields, "has_erased", fields.boolean("has_erased"))};
}

/// As members of the object being written.
void write_record(JsonWriter& out, const Record& record) {
  out.field("id", record.id);
  if (record.data.view().is(JsonType::null)) return;
  out.field("created_ms", millis(record.created_at)).field("updated_ms", millis(record.updated_at));
  out.field("data", record.data);
}

Record record_in(Fields& fields) {
  Record record{.id = fields.required_string("id")};
  check_stored_id(record.id);
  const auto data = fields.object("data");
  if (!data) return record;
  check_record_data(*data);
  const auto time = [&](std::string_view name) {
    return WallTime(Duration(required(fields, name, fields.integer(name, -number(seq_max), number(seq_max)))));
  };
  record.created_at = time("created_ms");
  record.updated_at = time("updated_ms");
  record.data = JsonText(*data);
  return record;
}

}  // namespace

JsonText to_json(const Changes& answer) {
  JsonWriter out = begin_answer(answer.sender);
  out.field("whole", answer.is_whole).field("cursor", answer.cursor).field("seq", answer.seq);
  out.field("more", answer.has_more).field("empty", answer.empty).key("upstream").begin_object();
  for (const auto& [collection, boxes] : answer.upstream) out.field(collection, boxes);
  out.end_object().key("changes").begin_array();
  for (const Change& change : answer.changes) {
    write_record(out.begin_object().field("collection", change.collection), change.record);
    if (change.erases) out.field("erased", true);
    if (change.is_silent) out.field("silent", true);
    out.end_object();
  }
  return out.end_array().end_object().take_json();
}

Changes read_changes(JsonView json) {
  Fields fields(json);
  Changes answer{.sender = sender_in(fields),
                 .is_whole = required(fields, "whole", fields.boolean("whole")),
                 .cursor = fields.required_string("cursor"),
                 .seq = Seq{number_in(fields, "seq")},
                 .has_more = required(fields, "more", fields.boolean("more")),
                 .empty = required(fields, "empty", fields.strings("empty"))};
  const JsonView upstream = required(fields, "upstream", fields.object("upstream"));
  Fields paths(upstream, "upstream");
  for (const JsonMember& member : upstream.members()) {
    const std::string collection = member.key.string();
    answer.upstream[collection] = required(paths, collection, paths.strings(collection));
    if (answer.upstream[collection].size() > upstream_boxes_max ||
        !std::ranges::all_of(answer.upstream[collection], is_name)) {
      throw paths.invalid(collection, fmt::format("must name at most {} boxes", upstream_boxes_max));
    }
  }
  for (const JsonView item : list_in(fields, "changes")) {
    Fields change(item, "changes");
    answer.changes.push_back({.collection = change.required_string("collection"),
                              .record = record_in(change),
                              .erases = change.boolean("erased").value_or(false),
                              .is_silent = change.boolean("silent").value_or(false)});
  }
  return answer;
}

JsonText to_json(const Comparison& answer) {
  return begin_answer(answer.sender).field("differs", answer.differs).end_object().take_json();
}

Comparison read_comparison(JsonView json) {
  Fields fields(json);
  Comparison answer{.sender = sender_in(fields)};
  for (const JsonView flag : list_in(fields, "differs")) answer.differs.push_back(flag.text() != "false");
  if (answer.differs.empty()) throw fields.invalid("differs", "must not be empty");
  return answer;
}

JsonText to_json(const Differences& answer) {
  JsonWriter out = begin_answer(answer.sender);
  out.field("kept", answer.kept).field("reached", answer.reached).key("records").begin_array();
  for (const Record& record : answer.records) {
    write_record(out.begin_object(), record);
    out.end_object();
  }
  return out.end_array().end_object().take_json();
}

Differences read_differences(JsonView json) {
  Fields fields(json);
  Differences answer{.sender = sender_in(fields),
                     .kept = places_in(fields, "kept"),
                     .reached = required(fields, "reached", fields.string("reached"))};
  for (const JsonView item : list_in(fields, "records")) {
    Fields record(item, "records");
    answer.records.push_back(record_in(record));
  }
  return answer;
}

JsonText to_json(const Erasures& answer) {
  return begin_answer(answer.sender).field("erased", answer.erased).end_object().take_json();
}

Erasures read_erasures(JsonView json) {
  Fields fields(json);
  return {sender_in(fields), places_in(fields, "erased")};
}

JsonText to_json(const std::vector<Span>& spans) {
  JsonWriter out;
  out.begin_array();
  for (const Span& span : spans) {
    out.begin_object().field("through", span.through).field("count", span.count);
    out.field("digest", to_text({span.digest})).end_object();
  }
  return out.end_array().take_json();
}

std::vector<Span> read_spans(JsonView json) {
  Fields fields(json);
  std::vector<Span> spans;
  for (const JsonView item : list_in(fields, "spans")) {
    Fields span(item, "spans");
    const auto digests = read_digests(span.required_string("digest"));
    if (!digests || digests->size() != 1) throw span.invalid("digest", "must be 16 hex digits");
    spans.push_back({span.string("through").value_or(""), number_in(span, "count"), digests->front()});
  }
  if (spans.empty() || spans.size() > spans_max) {
    throw fields.invalid("spans", fmt::format("must hold 1 to {}", spans_max));
  }
  return spans;
}

std::string to_text(const std::vector<Digest>& digests) {
  std::string text;
  for (const Digest digest : digests) text += fmt::format("{:016x}", digest);
  return text;
}

std::optional<std::vector<Digest>> read_digests(std::string_view text) {
  std::vector<Digest> digests;
  for (; text.size() >= digest_digits; text.remove_prefix(digest_digits)) {
    const char* end = text.data() + digest_digits;
    if (std::from_chars(text.data(), end, digests.emplace_back(), 16).ptr != end) return std::nullopt;
  }
  return text.empty() ? std::optional(digests) : std::nullopt;
}

}  // namespace outboxd::follow
