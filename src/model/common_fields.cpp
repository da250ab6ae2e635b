#include "model/common_fields.hpp"

#include "model/limits.hpp"

namespace outboxd {
namespace {

Field patterns_field(const KindTraits& kind) {
  if (kind.is_mirror) {
    return {.name = "collections",
            .type = FieldType::list,
            .label = "Collections",
            .help = "Names, in which * stands for any text.",
            .fallback = R"(["*"])",
            .prominent = true};
  }
  return {.name = "events",
          .type = FieldType::list,
          .label = "Events",
          .help = "Event types, in which * stands for any text, such as orders.* or stock.low.",
          .example = kind.needs_events ? "orders.created" : "",
          .required = kind.needs_events,
          .fallback = kind.needs_events ? "" : R"(["*"])",
          .prominent = true};
}

FieldList retry_fields() {
  return {{.name = "max_attempts",
           .type = FieldType::integer,
           .label = "Attempts",
           .help = "Then it is held, or without patience a dead letter.",
           .fallback = "12",
           .least = 1,
           .most = limits::attempts_max},
          {.name = "patience",
           .type = FieldType::duration,
           .label = "Patience",
           .help = "How long it is held while nothing shows that the destination works. Unset, it is 7d with 12 "
                   "attempts, and else 0s."},
          {.name = "base",
           .type = FieldType::duration,
           .label = "First retry after",
           .help = "The wait doubles each time.",
           .fallback = R"("30s")"},
          {.name = "cap",
           .type = FieldType::duration,
           .label = "Longest wait",
           .help = "Between two attempts.",
           .fallback = R"("1h")"}};
}

/// A mirror only holds the records, so it has none of these.
FieldList event_fields() {
  return {{.name = "when",
           .label = "When",
           .help = "Whether an event goes each time its data matches the conditions, or only as that starts or stops.",
           .fallback = R"("matches")",
           .choices = {"matches", "starts_matching", "stops_matching"}},
          {.name = "delay",
           .type = FieldType::duration,
           .label = "Delay",
           .help = "Such as 2d. A delivery is held this long, and goes only if its record still matches then.",
           .fallback = R"("0s")"},
          {.name = "include",
           .type = FieldType::list,
           .label = "Include",
           .help = "previous adds to each update what it changed, and the old values.",
           .fallback = "[]",
           .choices = {"previous"}},
          {.name = "ordering",
           .label = "Ordering",
           .help = "subject keeps each record's events in order, strict sends one at a time, and none keeps no order.",
           .fallback = R"("subject")",
           .choices = {"subject", "strict", "none"}}};
}

FieldList request_fields() {
  return {{.name = "concurrency",
           .type = FieldType::integer,
           .label = "Concurrency",
           .help = "Most requests in flight.",
           .fallback = "16",
           .least = 1,
           .most = limits::concurrency_max},
          {.name = "timeout",
           .type = FieldType::duration,
           .label = "Timeout",
           .help = "For one whole request.",
           .fallback = R"("15s")"}};
}

FieldList pace_fields() {
  return {{.name = "retry",
           .type = FieldType::group,
           .label = "Retry",
           .help = "How a failed delivery is tried again.",
           .fields = retry_fields()},
          {.name = "cooldown",
           .type = FieldType::duration,
           .label = "Cooldown",
           .help = "After the destination asks us to slow down.",
           .fallback = R"("5m")"},
          {.name = "rate_limit",
           .type = FieldType::rate,
           .label = "Rate limit",
           .help = "Most requests, or for a broker messages, in a period, such as 100/s or 30/h."}};
}

}  // namespace

FieldList lease_fields() {
  return {{.name = "concurrency",
           .type = FieldType::integer,
           .label = "Concurrency",
           .help = "Most events that all workers together hold at once.",
           .fallback = "1000",
           .least = 1,
           .most = limits::leases_max},
          {.name = "timeout",
           .type = FieldType::duration,
           .label = "Lease",
           .help = "How long a worker may hold an event, unless it asks for another time.",
           .fallback = R"("30s")"}};
}

FieldList common_fields(const KindTraits& kind) {
  FieldList fields{patterns_field(kind),
                   {.name = "backfill",
                    .type = FieldType::boolean,
                    .label = "Start with the records already stored",
                    .help = "Otherwise only later events go.",
                    .fallback = kind.is_mirror ? "true" : "false",
                    .prominent = true,
                    .only_when_made = true},
                   {.name = "where",
                    .type = FieldType::object,
                    .label = "Only where",
                    .help = "Conditions on the data. The operators are not, in, exists, contains, gt, gte, lt, lte, "
                            "after, before and, for events, changed.",
                    .example = R"({"status": "paid", "total": {"gte": 100}})"}};
  for (const FieldList& more : {kind.is_mirror ? FieldList() : event_fields(),
                                kind.is_pulled ? lease_fields() : request_fields(), pace_fields()}) {
    fields.insert(fields.end(), more.begin(), more.end());
  }
  return fields;
}

}  // namespace outboxd
