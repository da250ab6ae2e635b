#include <utility>

#include "api/bound.hpp"
#include "api/destination_tag.hpp"
#include "api/parameters.hpp"
#include "api/routes.hpp"
#include "base/text.hpp"
#include "delivery/actions/resend.hpp"
#include "delivery/progress_saver.hpp"
#include "delivery/view.hpp"
#include "http/preconditions.hpp"
#include "model/limits.hpp"
#include "store/store.hpp"
#include "store/tables/outbox.hpp"

namespace outboxd {
namespace param {

const TextParameter last_error({.name = "last_error", .help = "Only those with exactly this error"});

}  // namespace param

namespace {

constexpr std::string_view id_prefix = "dl_";

Reply list(Api& api, const Call& call) {
  const DeadLetterFilter filter{call.get(param::destination), call.get(param::last_error)};
  if (filter.destination) api.deliveries.lane(*filter.destination);
  api.saver.save_when_due();
  // That does not wait for a save that is under way.
  api.saver.save_dead_letters();
  Page page(call);
  std::vector<StoredDeadLetter> letters;
  scan_dead_letters(*api.store.readers().for_api(), filter, call.numeric_cursor().value_or(0) + 1, number(seq_max),
                    [&](StoredDeadLetter stored) {
                      letters.push_back(std::move(stored));
                      return std::cmp_less_equal(letters.size(), limits::page_items_max);
                    });
  for (const StoredDeadLetter& stored : letters) {
    const auto entry = find_entry(*api.store.readers().for_api(), stored.event);
    // The letter has been discarded meanwhile, and its event pruned.
    if (!entry) continue;
    JsonWriter* item = page.add(std::to_string(stored.id));
    if (item == nullptr) break;
    item->begin_object().field("id", std::string(id_prefix) + std::to_string(stored.id));
    item->field("destination", stored.destination_name).field("event", entry->event.json());
    item->field("attempt_count", stored.letter.attempts).field("last_error", stored.letter.last_error);
    item->field("dead_at", stored.letter.dead_at).field("superseded", api.resender.is_superseded(stored)).end_object();
  }
  return page.reply();
}

Reply causes(Api& api) {
  api.saver.save_dead_letters();
  Page page(limits::page_items_max);
  for (const DeadLetterCause& cause : dead_letter_causes(*api.store.readers().for_api(), limits::page_items_max)) {
    JsonWriter* item = page.add({});
    if (item == nullptr) break;
    item->begin_object().field("destination", cause.destination).field("last_error", cause.last_error);
    item->field("count", cause.count).field("newest_at", cause.newest_at).end_object();
  }
  return page.reply();
}

Bound read_bound(Api& api, Fields& fields) {
  return {fields, [&] {
            api.saver.save_dead_letters();
            return last_dead_letter_id(*api.store.readers().for_api());
          }};
}

DeadLetterChoice read_choice(Fields& fields, const Bound& bound) {
  DeadLetterChoice choice{.filter = {fields.string("destination"), fields.string("last_error")},
                          .dry_run = fields.boolean("dry_run").value_or(false),
                          .last_id = bound.last()};
  if (const auto ids = read_ids(fields, "ids")) {
    choice.ids.emplace();
    for (const std::string& id : *ids) {
      const auto parsed =
          id.starts_with(id_prefix) ? parse_integer(std::string_view(id).substr(id_prefix.size())) : std::nullopt;
      if (!parsed) throw fields.invalid("ids", "holds " + quote(id) + ", which is not a dead letter's id");
      choice.ids->push_back(*parsed);
    }
  }
  fields.refuse_unknown();
  return choice;
}

Reply redrive(Api& api, Call& call) {
  const Bound bound = read_bound(api, call.fields());
  const DeadLetterChoice choice = read_choice(call.fields(), bound);
  check_destination_conditions(api, call, choice.filter.destination);
  const RedriveCounts counts = api.resender.redrive(choice);
  JsonWriter out;
  bound.write(out.begin_object().field("redriven", counts.redriven).field("superseded", counts.superseded));
  return {.body = out.end_object().take()};
}

Reply discard(Api& api, Call& call) {
  const Bound bound = read_bound(api, call.fields());
  const DeadLetterChoice choice = read_choice(call.fields(), bound);
  if (!choice.ids && !choice.filter.destination) throw call.fields().invalid("ids", "or destination is required");
  check_destination_conditions(api, call, choice.filter.destination);
  return bound.reply("discarded", api.resender.discard_dead_letters(choice));
}

}  // namespace

void add_dead_letter_routes(Router& router, Api& api) {
  router.add({"GET",
              "/v1/dead-letters",
              Scope::admin,
              {param::limit, param::cursor, param::destination, param::last_error},
              [&api](Call& call) { return list(api, call); }});
  router.add({"GET", "/v1/dead-letters/causes", Scope::admin, {}, [&api](Call& /*call*/) { return causes(api); }});
  router.add({"POST",
              "/v1/dead-letters/redrive",
              Scope::admin,
              {param::if_match},
              [&api](Call& call) { return redrive(api, call); },
              true});
  router.add({"POST",
              "/v1/dead-letters/discard",
              Scope::admin,
              {param::if_match},
              [&api](Call& call) { return discard(api, call); },
              true});
}

}  // namespace outboxd
