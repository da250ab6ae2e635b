#include "api/scheduled_routes.hpp"

#include <fmt/core.h>

#include "api/parameters.hpp"
#include "api/query_options.hpp"
#include "api/routes.hpp"
#include "base/crypto.hpp"
#include "base/text.hpp"
#include "model/limits.hpp"
#include "schedule/reports/report_through.hpp"
#include "schedule/scheduled.hpp"
#include "store/store.hpp"

namespace outboxd {
namespace {

constexpr int preview_times_max = 3;

std::string tag_of(const ScheduledEvent& event) { return std::to_string(number(event.version())); }

void write_item(JsonWriter& out, const ScheduledEvent& stored, const BoxClock& clock) {
  const ScheduledEvent event = stored.corrected(*clock.read().timeline);
  out.begin_object()
      .field("key", event.key)
      .field("deliver_at", event.deliver_at)
      .field("created_at", event.created_at);
  out.field("type", event.type).field("subject", event.subject).field("data", event.data);
  const ScheduleRule& rule = event.rule;
  out.field("repeat", rule.repeat)
      .field("tz", rule.empty() ? std::nullopt : std::optional(rule.tz.value_or(box_zone().name())));
  out.field("report", JsonView::trusted(rule.report ? std::string_view(*rule.report) : "null"));
  out.field("managed_by", event.from_file ? "file" : "api").field("version", tag_of(stored)).end_object();
}

Reply list(Store& store, const Call& call) {
  ScheduledQuery query{.type = read_type_list(call), .subject = call.get(param::subject)};
  if (const auto cursor = call.cursor()) {
    const auto parts = split(*cursor, '/');
    const auto time = parse_integer(parts.front());
    const auto id = parse_integer(parts.back());
    if (parts.size() != 2 || !time || !id) throw invalid_parameter(param::cursor, "is not one that this list gave");
    query.after_time = WallTime(Duration(*time));
    query.after_id = *id;
  }
  Page page(call);
  const auto add = [&](const ScheduledEvent& event) {
    if (JsonWriter* item = page.add(fmt::format("{}/{}", millis(query.after_time), query.after_id))) {
      write_item(*item, event, store.clock());
    }
    return !page.has_next();
  };
  while (scan_scheduled(*store.readers().for_api(), query, add)) {
  }
  return page.reply();
}

Reply get(Store& store, const Call& call) {
  const auto event = find_scheduled(*store.readers().for_api(), call.get(param::scheduled_key));
  if (!event) throw nothing_scheduled(call.get(param::scheduled_key));
  JsonWriter out;
  write_item(out, *event, store.clock());
  // The tag stays as a repeating one moves on, so no cache may answer by it.
  return {.body = out.take(), .headers = {{"ETag", '"' + tag_of(*event) + '"'}, {"Cache-Control", "no-store"}}};
}

Reply preview(Api& api, const Call& call) {
  const std::string body = read_event_body(call);
  const JsonText json = JsonText::parse(body, JsonText::depth_max + 1);
  Fields fields(json.view());
  const Op op = read_emit(fields, api.random);
  if (!op.timing) throw fields.invalid("repeat", "or deliver_at or delay is required");
  const BoxClock::Reading time = api.store.clock().read();
  const ScheduledEvent event{.key = op.scheduled_key,
                             .created_at = time.wall,
                             .data = JsonText(op.data),
                             .rule = op.timing->rule ? *op.timing->rule : ScheduleRule()};

  JsonWriter out;
  out.begin_object().key("next").begin_array();
  if (event.rule.repeat) {
    const Cron times = event.rule.times();
    WallTime next = time.wall;
    for (int count = 0; count < preview_times_max; ++count) out.value(next = times.after(next));
  } else {
    out.value(op.timing->at.value_or(time.wall + op.timing->delay));
  }
  out.end_array().field("tz", event.rule.zone().name());
  const Cut cut{api.store.writer().last_seq(), time.now, time.wall};
  out.field("data",
            event.rule.report
                ? report_through(api.store, api.queries, event, cut, *time.timeline, api.stopping).value_or(event.data)
                : event.data);
  return {.body = out.end_object().take()};
}

void read_timing(Fields& fields, Op& emit, Random& random) {
  const auto at = fields.time("deliver_at");
  const auto delay = fields.duration("delay", 0s, limits::delay_max);
  const auto key = fields.string("key");
  if (at && (*at < WallTime() || *at >= std::chrono::sys_days(std::chrono::year(9999) / 1 / 1))) {
    throw fields.invalid("deliver_at", "must lie in the years 1970 to 9998");
  }
  if (at && delay) throw fields.invalid("delay", "cannot be given together with deliver_at");
  ScheduleRule rule = ScheduleRule::read(fields, emit.data);
  if (rule.repeat && (at || delay)) throw fields.invalid("repeat", "cannot be given together with deliver_at or delay");
  if (!at && !delay && !rule.repeat) {
    if (!key && !rule.report) return;
    throw fields.invalid(key ? "key" : "report", "is for a scheduled event, so it needs deliver_at, delay or repeat");
  }
  emit.timing = Timing{at, delay.value_or(0s)};
  if (!rule.empty()) emit.timing->rule = std::make_shared<const ScheduleRule>(std::move(rule));
  emit.scheduled_key =
      key ? checked_key(fields, *key) : "sch_" + base32_digits(random.next(), 12) + base32_digits(random.next(), 12);
}

JsonView read_emitted_data(Fields& fields) {
  if (fields.has("data")) return fields.any("data").value_or(JsonView::trusted("null"));
  if (!fields.has("repeat") && !fields.has("report")) throw fields.invalid("data", "is required");
  return JsonView::trusted("{}");
}

}  // namespace

std::string read_event_body(const Call& call) {
  constexpr std::size_t type_and_subject_bytes = 8 * kib;
  return call.request.read_body(limits::record_bytes_max + type_and_subject_bytes, code::record_too_large, "An event");
}

Op read_emit(Fields& fields, Random& random) {
  Op op{.verb = Op::Verb::emit, .type = fields.required_string("type"), .subject = fields.string("subject")};
  op.data = read_emitted_data(fields);
  read_timing(fields, op, random);
  fields.refuse_unknown();
  check_emitted({op.type, op.subject, false, op.data});
  return op;
}

Op read_cancel(Fields& fields) {
  Op op{.verb = Op::Verb::cancel, .scheduled_key = checked_key(fields, fields.required_string("key"))};
  fields.refuse_unknown();
  return op;
}

void write_scheduling(JsonWriter& out, const Scheduling& scheduling) {
  out.begin_object().field("key", scheduling.key);
  if (scheduling.deliver_at) {
    out.field("deliver_at", scheduling.deliver_at);
  } else {
    out.field("cancelled", scheduling.cancelled);
  }
  out.end_object();
}

Problem nothing_scheduled(std::string_view key) {
  return {code::not_found, "No event is scheduled as " + quote(key), "It may have come due, or been cancelled."};
}

void add_scheduled_routes(Router& router, Api& api) {
  router.add({"GET",
              "/v1/scheduled",
              Scope::read,
              {param::limit, param::cursor, param::type, param::subject},
              [&api](Call& call) { return list(api.store, call); }});
  router.add({"GET", "/v1/scheduled/{key}", Scope::read, {param::scheduled_key}, [&api](Call& call) {
                return get(api.store, call);
              }});
  router.add({"POST", "/v1/scheduled/preview", Scope::write, {}, [&api](Call& call) { return preview(api, call); }});
}

}  // namespace outboxd
