#include <algorithm>
#include <map>

#include "api/long_jobs.hpp"
#include "api/parameters.hpp"
#include "base/crypto.hpp"
#include "base/text.hpp"
#include "collections/collections.hpp"
#include "collections/expiry/expiry.hpp"
#include "collections/followed.hpp"
#include "collections/index_entries.hpp"
#include "collections/sequence.hpp"
#include "http/preconditions.hpp"
#include "store/store.hpp"
#include "store/tables/counters.hpp"
#include "store/tables/records.hpp"

namespace outboxd {
namespace param {

const IntegerParameter at_most(
    {.name = "at_most",
     .help = "409 if a new or shorter `expire_after` would remove more records than this at once",
     .fallback = "0",
     .most = number(seq_max)});

}  // namespace param

namespace {

const std::string& name_in(const Call& call) {
  check_collection(call.get(param::name));
  return call.get(param::name);
}

void write_building(JsonWriter& out, Database& database, const CollectionRules& rules, std::int64_t records) {
  std::vector<JsonText> building;
  std::int64_t done = 0;
  for (const RecordIndex& index : rules.indexes) {
    if (index.state == IndexState::ready) continue;
    building.push_back(to_json(SortTerms(index.terms().begin(), index.terms().end())));
    done += std::min(records, records_built(database, index));
  }
  if (building.empty()) {
    out.value(std::nullopt);
    return;
  }
  out.begin_object().field("indexes", building).field("done", done).field("total", records * std::ssize(building));
  out.end_object();
}

/// Changes with the settings, and not with the records.
std::string tag_of(const CollectionRules& rules) {
  constexpr std::size_t tag_bytes = 12;
  return hex_encode(sha256({rules.settings.to_json().text()}).substr(0, tag_bytes));
}

Reply show(Store& store, const std::string& name, int status = 200) {
  const auto database = store.readers().for_api();
  database->run("BEGIN");
  const auto catalog = Catalog::of(*database);
  const CollectionRules& rules = catalog->rules(name);
  const std::int64_t records = read_counter(*database, "records/" + name);
  if (!rules.is_declared && records == 0) {
    throw Problem(code::not_found, "The collection " + name + " has neither records nor settings");
  }
  JsonWriter out;
  out.begin_object().field("name", name).field("records", records).members_of(rules.settings.to_json().view());
  if (rules.settings.has_sequence) out.field("next_id", sequence_id(first_free_in_sequence(*database, name)));
  write_building(out.field("managed_by", rules.from_file ? "file" : "api").key("building"), *database, rules, records);
  // The tag leaves out the counts, so no cache may answer by it.
  return {.status = status,
          .body = out.end_object().take(),
          .headers = {{"ETag", '"' + tag_of(rules) + '"'}, {"Cache-Control", "no-store"}}};
}

Reply list(Store& store, const Call& call) {
  std::map<std::string, std::int64_t> counts;
  std::map<std::string, std::string> followed;
  {
    const auto database = store.readers().for_api();
    followed = followed_collections(*database);
    const auto catalog = Catalog::of(*database);
    for (const auto& [name, rules] : catalog->all()) counts[name] = 0;
    for (const Collection& collection : list_collections(*database)) counts[collection.name] = collection.records;
  }
  const std::string after = call.cursor().value_or("");
  Page page(call);
  for (const auto& [name, records] : counts) {
    if (JsonWriter* item = name > after && call.rights().allows(Right::read, name) ? page.add(name) : nullptr) {
      item->begin_object().field("name", name).field("records", records);
      if (followed.contains(name)) item->field("followed_by", followed.at(name));
      item->end_object();
    }
  }
  return page.reply();
}

Reply get(Store& store, const Call& call) {
  call.rights().demand(Right::read, name_in(call));
  return show(store, name_in(call));
}

Collections::Precondition precondition_of(Store& store, const Call& call) {
  return [&store, &call](bool has_settings) {
    // One that has only records has a tag too, but for `*` its settings are not there.
    const auto wanted = EntityTags::of(call.request, param::if_match);
    if (has_settings || (wanted && !wanted->is_any)) {
      check_preconditions_on_tag(call.request, tag_of(Catalog::of(*store.readers().for_api())->rules(name_in(call))));
    } else {
      check_preconditions(call.request, false);
    }
  };
}

void guard_old_records(Store& store, const std::string& name, std::optional<Duration> expire_after,
                       std::int64_t at_most) {
  const auto before = Catalog::of(*store.readers().for_api())->rules(name).settings.expire_after;
  if (!expire_after || (before && before <= expire_after)) return;
  const std::int64_t count = count_outlived(store, name, *expire_after);
  if (count <= at_most) return;
  TooManyRecords problem(count, "removed at once by expire_after", at_most > 0 ? std::optional(at_most) : std::nullopt);
  problem.field = "expire_after";
  throw TooManyRecords(problem);
}

Reply put(Api& api, Call& call) try {
  const std::string& name = name_in(call);
  const std::int64_t at_most = call.get(param::at_most).value();
  const CollectionSettings settings = CollectionSettings::read(call.body());
  const bool is_new = api.collections.put(name, settings, [&](bool has_settings) {
    precondition_of(api.store, call)(has_settings);
    guard_old_records(api.store, name, settings.expire_after, at_most);
  });
  return show(api.store, name, is_new ? 201 : 200);
} catch (const TooManyRecords& problem) {
  return refusal_for(problem);
}

Reply remove(Api& api, const Call& call) {
  api.collections.remove(name_in(call), precondition_of(api.store, call));
  return {.body = JsonWriter().begin_object().field("name", name_in(call)).field("deleted", true).end_object().take()};
}

Reply set_sequence(Api& api, Call& call) {
  const auto next = call.fields().integer("next", 1, limits::sequence_max);
  if (!next) throw call.fields().invalid("next", "is required");
  call.fields().refuse_unknown();
  api.collections.set_next_id(name_in(call), *next);
  return show(api.store, name_in(call));
}

}  // namespace

void add_collection_routes(Router& router, Api& api) {
  router.add_for_narrow_tokens(
      {"GET", "/v1/collections", Scope::read, {param::limit, param::cursor}, [&api](Call& call) {
         return list(api.store, call);
       }});
  router.add_for_narrow_tokens({"GET", "/v1/collections/{name}", Scope::read, {param::name}, [&api](Call& call) {
                                  return get(api.store, call);
                                }});
  router.add({"PUT",
              "/v1/collections/{name}",
              Scope::admin,
              {param::name, param::at_most, param::if_match, param::if_none_match},
              [&api](Call& call) { return put(api, call); },
              true});
  router.add({"DELETE",
              "/v1/collections/{name}",
              Scope::admin,
              {param::name, param::if_match},
              [&api](Call& call) { return remove(api, call); },
              true});
  router.add({"POST", "/v1/collections/{name}/sequence", Scope::admin, {param::name}, [&api](Call& call) {
                return set_sequence(api, call);
              }});
}

}  // namespace outboxd
