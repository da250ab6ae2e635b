#include "api/source_routes.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "api/bound.hpp"
#include "api/long_jobs.hpp"
#include "api/parameters.hpp"
#include "base/crypto.hpp"
#include "base/text.hpp"
#include "http/preconditions.hpp"
#include "sources/sources.hpp"
#include "store/store.hpp"

namespace outboxd {
namespace param {

const IntegerParameter failed_at_most({.name = "at_most",
                                       .help = "The answer is 409 if it has more failed messages than this",
                                       .most = number(seq_max)});
/// Providers and users add their own to an inbox's address.
const FamilyParameter any_query({.name = "*"});
const IntegerParameter replaced_at_most({.name = "at_most",
                                         .help = "In place of the field `at_most`, for this request alone",
                                         .most = number(seq_max)});

}  // namespace param

namespace {

constexpr std::string_view inbox_prefix = "/v1/inbox/";

/// Changes with the settings, secrets included, and differs for one that was made again under the same name.
std::string tag_of(const SourceSetup& setup) {
  constexpr std::size_t tag_bytes = 12;
  return hex_encode(sha256({std::to_string(setup.made), setup.source.spec().text()}).substr(0, tag_bytes));
}

Sources::Precondition conditions_of(const Call& call) {
  return [&call](const SourceSetup* setup) {
    setup != nullptr ? check_preconditions_on_tag(call.request, tag_of(*setup))
                     : check_preconditions(call.request, false);
  };
}

void write_source(JsonWriter& out, const SourceStatus& source) {
  out.begin_object().field("name", source.name()).members_of(source.setup.source.masked_spec().view());
  source.write(out.field("managed_by", source.setup.from_file ? "file" : "api").key("status"));
  out.end_object();
}

Reply show(Api& api, const Call& call, bool created = false) {
  const std::vector<SourceStatus> sources = api.sources.review();
  const auto source = std::ranges::find(sources, call.get(param::name), &SourceStatus::name);
  if (source == sources.end()) throw no_such_source(call.get(param::name));
  JsonWriter out;
  write_source(out, *source);
  // The tag leaves out the status, so no cache may answer by it.
  return {.status = created ? 201 : 200,
          .body = out.take(),
          .headers = {{"ETag", '"' + tag_of(source->setup) + '"'}, {"Cache-Control", "no-store"}}};
}

Reply list(Api& api, Call& call) {
  const std::string after = call.cursor().value_or("");
  Page page(call);
  for (const SourceStatus& source : api.sources.review()) {
    if (JsonWriter* item = source.name() > after ? page.add(source.name()) : nullptr) write_source(*item, source);
  }
  return page.reply();
}

Reply get(Api& api, Call& call) { return show(api, call); }

Reply put(Api& api, Call& call) try {
  const auto at_most = call.get(param::replaced_at_most);
  return show(api, call, api.sources.put(call.get(param::name), call.body(), conditions_of(call), at_most));
} catch (const TooManyRecords& problem) {
  return refusal_for(problem);
}

Reply remove(Api& api, Call& call) {
  api.sources.remove(call.get(param::name), call.get(param::failed_at_most), conditions_of(call));
  JsonWriter out;
  return {.body = out.begin_object().field("name", call.get(param::name)).field("deleted", true).end_object().take()};
}

template <bool Paused>
Reply set_paused(Api& api, Call& call) {
  call.fields().refuse_unknown();
  api.sources.set_paused(call.get(param::name), Paused, conditions_of(call));
  return show(api, call);
}

void write_failed(JsonWriter& out, const FailedMessage& failed) {
  out.begin_object().field("id", failed.id).field("received_at", failed.received_at).field("subject", failed.subject);
  out.field("code", failed.code).field("reason", failed.reason).field("attempts", failed.attempts);
  out.field("details", failed.message.details);
  const std::string& body = failed.message.body;
  is_utf8(body) ? out.field("body", body) : out.field("body_base64", base64_encode(body));
  out.end_object();
}

Reply list_failed(Api& api, Call& call) {
  const std::int64_t after = call.numeric_cursor().value_or(0);
  Page page(call);
  const std::string name = api.sources.setup_of(call.get(param::name)).source.name;
  const auto database = api.store.readers().for_api();
  for (const std::int64_t id : choose_failed(*database, name, {})) {
    const auto failed = id > after ? find_failed(*database, id) : std::nullopt;
    if (!failed) continue;
    JsonWriter* item = page.add(std::to_string(id));
    if (item == nullptr) break;
    write_failed(*item, *failed);
  }
  return page.reply();
}

/// The body of a retry or a discard.
struct FailedAction {
  FailedAction(Api& api, Call& call)
      : bound(call.fields(), [&] { return last_failed_id(*api.store.readers().for_api()); }),
        choice{read_ids(call.fields()), bound.last()} {
    const bool is_dry_run = call.fields().boolean("dry_run").value_or(false);
    call.fields().refuse_unknown();
    if (!is_dry_run) return;
    const SourceSetup setup = api.sources.setup_of(call.get(param::name));
    conditions_of(call)(&setup);
    dry_count = std::ssize(choose_failed(*api.store.readers().for_api(), setup.source.name, choice));
  }

  static std::optional<std::vector<std::int64_t>> read_ids(Fields& fields) {
    const auto given = fields.any("ids");
    if (!given) return std::nullopt;
    std::vector<std::int64_t> ids;
    for (const JsonView id : given->elements()) ids.push_back(id.integer().value_or(0));
    if (!given->is(JsonType::array) || std::ssize(ids) > limits::page_items_max || std::ranges::count(ids, 0) > 0) {
      throw fields.invalid("ids", fmt::format("must list up to {} messages' ids, as numbers", limits::page_items_max));
    }
    return ids;
  }

  Bound bound;
  FailedChoice choice;
  /// Empty unless it is a dry run.
  std::optional<std::int64_t> dry_count;
};

Reply retry(Api& api, Call& call) {
  const FailedAction action(api, call);
  if (action.dry_count) return action.bound.reply("retried", *action.dry_count);
  const auto [stored, superseded, failed] =
      api.sources.retry(call.get(param::name), action.choice, conditions_of(call));
  JsonWriter out;
  out.begin_object().field("retried", stored + superseded + failed);
  action.bound.write(out.field("stored", stored).field("superseded", superseded).field("failed", failed));
  return {.body = out.end_object().take()};
}

Reply discard(Api& api, Call& call) {
  const FailedAction action(api, call);
  if (action.dry_count) return action.bound.reply("discarded", *action.dry_count);
  return action.bound.reply("discarded",
                            api.sources.discard(call.get(param::name), action.choice, conditions_of(call)));
}

void add_inbox_route(Router& router, Sources& sources, ParameterList parameters) {
  router.add({"POST", "/v1/inbox/{name}", Scope::open, std::move(parameters),
              [&sources](Call& call) { return sources.answer(call.get(param::name), call.request); }});
}

}  // namespace

void add_source_routes(Router& router, Api& api) {
  const auto add = [&](std::string_view method, std::string_view pattern, Reply (*handle)(Api&, Call&),
                       ParameterList parameters = {param::name, param::if_match}) {
    router.add({method, pattern, Scope::admin, std::move(parameters),
                [&api, handle](Call& call) { return handle(api, call); }, true});
  };
  add("GET", "/v1/sources", list, {param::limit, param::cursor});
  add("GET", "/v1/sources/{name}", get, {param::name});
  add("PUT", "/v1/sources/{name}", put, {param::name, param::if_match, param::if_none_match, param::replaced_at_most});
  add("DELETE", "/v1/sources/{name}", remove, {param::name, param::if_match, param::failed_at_most});
  add("POST", "/v1/sources/{name}/pause", set_paused<true>);
  add("POST", "/v1/sources/{name}/resume", set_paused<false>);
  add("GET", "/v1/sources/{name}/failed", list_failed, {param::name, param::limit, param::cursor});
  add("POST", "/v1/sources/{name}/retry", retry);
  add("POST", "/v1/sources/{name}/discard", discard);
  add_inbox_route(router, api.sources, {param::name});
}

Handler serve_inboxes(Sources& sources) {
  Router router;
  add_inbox_route(router, sources, {param::name, param::any_query});
  return [router = std::move(router)](Request& request) {
    return router.handle(request, [](const auto&...) { return nullptr; });
  };
}

Handler with_inboxes(Handler inboxes, Handler others) {
  return [inboxes = std::move(inboxes), others = std::move(others)](Request& request) {
    return request.target().starts_with(inbox_prefix) ? inboxes(request) : others(request);
  };
}

void write_source_metrics(MetricsText& out, const std::vector<SourceStatus>& sources) {
  if (sources.empty()) return;
  const auto labels = [](const SourceStatus& source, std::string_view name, std::string_view value) {
    return fmt::format(R"(source="{}",{}="{}")", source.name(), name, value);
  };
  out.family("outboxd_source_messages_total", "counter", "Messages that came to a source, by what became of them.");
  for (const SourceStatus& source : sources) {
    const SourceTally& tally = source.tally;
    for (const auto& [result, count] : {std::pair{"stored", tally.stored},
                                        {"repeat", tally.repeats},
                                        {"kept", tally.kept},
                                        {"turned_away", tally.turned_away},
                                        {"refused", tally.refused}}) {
      out.sample(count, labels(source, "result", result));
    }
  }
  out.family("outboxd_source_state", "gauge", "1 for the state that the source is in.");
  for (const SourceStatus& source : sources) {
    for (const char* state : {"ok", "failing", "paused"}) {
      out.sample(source.state == state ? 1.0 : 0.0, labels(source, "state", state));
    }
  }
  out.family("outboxd_source_failed_messages", "gauge", "Messages that could not be stored, and are kept.");
  for (const SourceStatus& source : sources) out.sample(source.failed, fmt::format(R"(source="{}")", source.name()));
}

}  // namespace outboxd
