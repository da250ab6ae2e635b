#include <fmt/core.h>

#include "api/parameters.hpp"
#include "api/query_options.hpp"
#include "api/routes.hpp"
#include "api/views.hpp"
#include "base/text.hpp"
#include "delivery/actions/find_event.hpp"
#include "delivery/actions/trace.hpp"
#include "model/limits.hpp"
#include "store/store.hpp"
#include "store/tables/outbox.hpp"

namespace outboxd {
namespace param {

const SegmentParameter event_id({.name = "id", .help = "The event's id"});
const IntegerParameter after(
    {.name = "after",
     .help = "Only events past this seq. The answer is 410 if some were pruned, or a restore lost it",
     .most = number(seq_max)});
const IntegerParameter before({.name = "before", .help = "Only events below this seq", .most = number(seq_max)});
const FlagParameter backfills({.name = "backfills",
                               .help = "Also the snapshots that backfills sent, each to one destination"});
const ChoiceParameter include({.name = "include",
                               .help = "Adds `changed` and `previous` to updates",
                               .choices = {"previous"}});
const HeaderParameter last_event_id({.name = "Last-Event-ID", .help = "Resume after this message"});

}  // namespace param

namespace {

constexpr std::size_t stream_chunk_bytes = 256 * kib;
constexpr Duration stream_check_interval = 500ms;
/// A comment goes out after this many quiet checks, so that proxies keep the stream open.
constexpr int quiet_checks_max = 30;

bool includes_previous(const Call& call) { return call.get(param::include).has_value(); }

std::optional<Seq> read_seq(const Call& call, const IntegerParameter& parameter) {
  const auto value = call.get(parameter);
  return value ? std::optional(Seq{*value}) : std::nullopt;
}

Reply list_events(Store& store, const Call& call) {
  const auto after = read_seq(call, param::after);
  FeedQuery query{.after = after.value_or(Seq{}),
                  .before = read_seq(call, param::before).value_or(seq_max),
                  .descending = call.get(param::order) == "desc",
                  .type = read_type_list(call),
                  .subject = call.get(param::subject),
                  .collections = call.rights().readable(),
                  .with_backfills = call.get(param::backfills),
                  .shows_change = includes_previous(call)};
  if (const auto cursor = call.numeric_cursor()) (query.descending ? query.before : query.after) = Seq{*cursor};
  Page page(call);
  const auto add = [&](Seq seq, std::string_view body) {
    if (JsonWriter* item = page.add(std::to_string(number(seq)))) item->value(JsonView::trusted(body));
    return !page.has_next();
  };
  while (scan_feed(*store.readers().for_api(), query, after.has_value(), add)) {
  }
  return page.reply();
}

void follow(Store& store, FeedQuery query, ReplyStream& stream) {
  // With an id from the start, a client that reconnects before its first event still misses none.
  if (!stream.write(fmt::format("retry: 1000\nid: {}\n\n", number(query.after)))) return;
  for (int quiet_checks = 0; stream.is_wanted();) {
    const Seq seen = store.writer().last_seq();
    std::string chunk;
    const bool cut_short = scan_feed(*store.readers().for_api(), query, true, [&](Seq seq, std::string_view body) {
      if (chunk.size() >= stream_chunk_bytes) return false;
      chunk += fmt::format("id: {}\ndata: {}\n\n", number(seq), body);
      return true;
    });
    if (chunk.empty() && ++quiet_checks == quiet_checks_max) chunk = ":\n\n";
    if (!chunk.empty()) quiet_checks = 0;
    if (!stream.write(chunk)) return;
    if (!cut_short && chunk.size() < stream_chunk_bytes) store.writer().wait_past(seen, stream_check_interval);
  }
}

Reply stream_events(Api& api, const Call& call) {
  Store& store = api.store;
  FeedQuery query{.after = read_seq(call, param::after).value_or(store.writer().last_seq()),
                  .type = read_type_list(call),
                  .subject = call.get(param::subject),
                  .collections = call.rights().readable(),
                  .shows_change = includes_previous(call)};
  if (const auto last_seen = call.get(param::last_event_id)) {
    const auto seq = parse_integer(*last_seen);
    const auto resumed = seq && *seq >= 0 ? Seq{*seq} : find_seq_of_event(*store.readers().for_api(), *last_seen);
    if (!resumed) throw Problem(code::invalid_header, "Last-Event-ID must be the id of a message from this stream");
    query.after = *resumed;
  }
  // While the status can still say so, find out whether the events asked for can be given.
  FeedQuery nothing{.after = query.after, .before = query.after};
  scan_feed(*store.readers().for_api(), nothing, true, {});

  const auto place = api.streams.take();
  if (!place) {
    throw Problem(code::overloaded, fmt::format("All {} event streams are in use", limits::streams_max),
                  "Poll /v1/events instead.");
  }
  return {.content_type = "text/event-stream",
          // The second keeps nginx from holding events back until its buffer is full.
          .headers = {{"Cache-Control", "no-store"}, {"X-Accel-Buffering", "no"}},
          .stream = [&store, query, place](ReplyStream& stream) { follow(store, query, stream); },
          // Their number bounds them, and they would hold a share for ever.
          .stream_bytes_max = 0};
}

void write_attempt(JsonWriter& out, const Attempt& attempt) {
  write_answer(out.begin_object().field("at", attempt.at).field("counted", attempt.counted), attempt);
  if (attempt.left_out_before > 0) out.field("left_out_before", attempt.left_out_before);
  out.end_object();
}

/// As members of the object being written.
void write_trace(JsonWriter& out, const DeliveryTrace& trace) {
  out.field("destination", trace.destination).field("state", name_of(trace.state));
  if (trace.drop != Drop::none) out.field("reason", reason_for(trace.drop));
  out.field("next_attempt_at", trace.next_attempt_at).key("attempts").begin_array();
  for (const Attempt& attempt : trace.attempts) write_attempt(out, attempt);
  out.end_array();
}

void write_explained(JsonWriter& out, Store& store, const ExplainedTrace& explained) {
  write_trace(out.begin_object(), explained.trace);
  write_wait(out, *store.readers().for_api(), explained.trace);
  if (explained.deleted_at) out.field("destination_deleted_at", explained.deleted_at);
  if (const auto& snapshot = explained.snapshot) {
    out.key("backfill")
        .begin_object()
        .field("event_id", snapshot->id())
        .field("at", snapshot->timestamp())
        .end_object();
  }
  out.end_object();
}

Reply get_event(Api& api, const Call& call) {
  const bool explains = call.get(param::explain);
  auto entry = find_event(*api.store.readers().for_api(), call.get(param::event_id));
  const Rights& rights = call.rights();
  const bool is_shown =
      entry && (!rights.is_narrow() ||
                (entry->event.about_record && rights.allows(Right::read, entry->event.record_key().collection)));
  if (!is_shown)
    throw Problem(code::not_found, "There is no event " + quote(call.get(param::event_id)), "It may have been pruned.");
  if (includes_previous(call)) entry->event.show_change();
  JsonWriter out;
  out.begin_object().members_of(entry->event.json()).key("deliveries").begin_array();
  // A destination answers for batches, so what it said may be about any collection.
  if (rights.is_narrow()) return {.body = out.end_array().end_object().take()};
  if (explains) {
    for (const ExplainedTrace& explained : api.tracer.explain(*entry)) write_explained(out, api.store, explained);
  } else {
    for (const DeliveryTrace& trace : api.tracer.trace(*entry)) {
      write_trace(out.begin_object(), trace);
      out.end_object();
    }
  }
  return {.body = out.end_array().end_object().take()};
}

}  // namespace

void add_event_routes(Router& router, Api& api) {
  router.add_for_narrow_tokens({"GET",
                                "/v1/events",
                                Scope::read,
                                {param::limit, param::cursor, param::order, param::after, param::before, param::type,
                                 param::subject, param::backfills, param::include},
                                [&api](Call& call) { return list_events(api.store, call); }});
  router.add_for_narrow_tokens({"GET",
                                "/v1/events/stream",
                                Scope::read,
                                {param::after, param::type, param::subject, param::include, param::last_event_id},
                                [&api](Call& call) { return stream_events(api, call); }});
  router.add_for_narrow_tokens(
      {"GET", "/v1/events/{id}", Scope::read, {param::event_id, param::explain, param::include}, [&api](Call& call) {
         return get_event(api, call);
       }});
}

}  // namespace outboxd
