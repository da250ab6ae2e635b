#include "model/destination.hpp"

#include <algorithm>

#include "model/limits.hpp"
#include "model/secrets.hpp"

namespace outboxd {
namespace {

constexpr Duration patience_max = 3650 * 24h;
constexpr Duration usual_lease = 30s;

void read_retry(Fields fields, Destination& destination) {
  RetryPolicy& retry = destination.retry;
  const auto base = fields.duration("base");
  const auto cap = fields.duration("cap");
  if (base && cap && *cap < *base) throw fields.invalid("cap", "must not be shorter than base");
  if (!base && cap && *cap < retry.base) destination.retry_follower = Destination::Follower::base;
  if (!cap && base && *base > retry.cap) destination.retry_follower = Destination::Follower::cap;
  retry.base = base.value_or(std::min(retry.base, cap.value_or(retry.cap)));
  retry.cap = cap.value_or(std::max(retry.cap, retry.base));
  retry.max_attempts =
      static_cast<int>(fields.integer("max_attempts", 1, limits::attempts_max).value_or(retry.max_attempts));
  retry.patience = fields.duration("patience", 0s, patience_max);
  fields.refuse_unknown();
}

Ordering read_ordering(Fields& fields, const KindTraits& kind) {
  const auto ordering = fields.choice("ordering", {"subject", "strict", "none"}).value_or("subject");
  if (ordering == "subject") return Ordering::subject;
  if (kind.is_mirror) {
    throw fields.invalid("ordering", "must be subject for a mirror, which keeps each record's latest version");
  }
  return ordering == "strict" ? Ordering::strict : Ordering::none;
}

bool read_include(Fields& fields, const KindTraits& kind) {
  const auto extras = fields.strings("include").value_or(std::vector<std::string>());
  if (extras.empty()) return false;
  if (kind.is_mirror) throw fields.invalid("include", "is not for a mirror, which gets records and not events");
  if (std::ranges::count(extras, "previous") != std::ssize(extras)) {
    throw fields.invalid("include", R"(can only hold "previous")");
  }
  return true;
}

}  // namespace

std::string_view name_of(Ordering ordering) {
  if (ordering == Ordering::subject) return "subject";
  return ordering == Ordering::strict ? "strict" : "none";
}

const Kind& kind_of(JsonView spec, const Kinds& kinds) {
  Fields fields(spec);
  const auto wanted = fields.string("kind");
  std::string known;
  for (const auto& kind : kinds) {
    if (kind->traits().name == wanted) return *kind;
    known.append(known.empty() ? "" : ", ").append(kind->traits().name);
  }
  throw fields.invalid("kind", "must be one of: " + known);
}

Destination Destination::read(std::string name, JsonView spec, const Kinds& kinds) {
  check_name("destination", name);
  Destination result;
  result.name = std::move(name);
  result.kind = &kind_of(spec, kinds);
  const KindTraits& kind = result.traits();

  Fields fields(spec);
  // Replies add all but the first, and what a reply gave can be PUT back.
  for (const char* passed_over : {"kind", "name", "managed_by", "status", "note"}) fields.any(passed_over);
  if (kind.needs_events && !fields.any("events")) throw fields.invalid("events", "is required for this kind");
  result.filter = Filter::read(fields, kind.is_mirror);
  result.includes_previous = read_include(fields, kind);
  result.backfill = fields.boolean("backfill").value_or(kind.is_mirror);
  result.ordering = read_ordering(fields, kind);
  if (kind.is_pulled) {
    result.concurrency = fields.integer("concurrency", 1, limits::leases_max).value_or(limits::leases_max);
    result.timeout = fields.duration("timeout", 1ms, limits::lease_max).value_or(usual_lease);
  } else {
    result.concurrency = fields.integer("concurrency", 1, limits::concurrency_max).value_or(result.concurrency);
    result.timeout = fields.duration("timeout", 1ms, limits::timeout_max).value_or(result.timeout);
  }
  read_retry(fields.nested("retry"), result);
  result.cooldown = fields.duration("cooldown").value_or(result.cooldown);
  result.rate_limit = fields.rate("rate_limit");
  if (kind.is_mirror && !kind.is_search_index)
    result.at_most = fields.integer("at_most", 0, number(seq_max)).value_or(0);

  JsonWriter own;
  result.kind->read_fields(fields, own.begin_object());
  result.fields = own.end_object().take_json();
  fields.refuse_unknown();
  return result;
}

JsonText Destination::masked_spec() const { return spec_with(mask_secrets(traits(), fields.view())); }

JsonText Destination::spec_with(const JsonText& own_fields) const {
  JsonWriter out;
  out.begin_object().field("kind", traits().name).members_of(own_fields.view()).members_of(filter.to_json().view());
  if (!traits().is_mirror) out.field("include", JsonView::trusted(includes_previous ? R"(["previous"])" : "[]"));
  out.field("backfill", backfill).field("ordering", name_of(ordering)).field("concurrency", concurrency);
  out.field("timeout", format_duration(timeout));
  out.key("retry").begin_object();
  if (retry_follower != Follower::base) out.field("base", format_duration(retry.base));
  if (retry_follower != Follower::cap) out.field("cap", format_duration(retry.cap));
  out.field("max_attempts", retry.max_attempts);
  if (retry.patience) out.field("patience", format_duration(*retry.patience));
  out.end_object();
  out.field("cooldown", format_duration(cooldown));
  out.field("rate_limit", rate_limit ? std::optional(format_rate(*rate_limit)) : std::nullopt);
  return out.end_object().take_json();
}

std::shared_ptr<const Event> Destination::as_sent(std::shared_ptr<const Event> event) const {
  if (!includes_previous || event->change.empty()) return event;
  auto fuller = std::make_shared<Event>(*event);
  fuller->show_change();
  return fuller;
}

std::string Destination::group_of(const Event& event) const {
  if (ordering == Ordering::strict) return "*";
  return ordering == Ordering::subject ? event.subject.value_or("") : "";
}

}  // namespace outboxd
