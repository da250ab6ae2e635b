#include "api/long_jobs.hpp"
#include "api/parameters.hpp"
#include "api/query_options.hpp"
#include "files/bulk_change.hpp"

namespace outboxd {
namespace param {

const FlagParameter all({.name = "all", .help = "Every record of the collection, in place of `where` and `prefix`"});
const IntegerParameter at_most({.name = "at_most",
                                .help = "409, and nothing is changed, if more records match",
                                .most = number(seq_max)});
const FlagParameter dry_run({.name = "dry_run", .help = "Change nothing, and answer what would happen"});

}  // namespace param

namespace {

RecordQuery read_selection(const Call& call) {
  RecordQuery query = read_record_query(call);
  const bool takes_all = query.where.empty() && query.id_prefix.empty();
  if (takes_all == call.get(param::all)) return query;
  if (!takes_all) throw invalid_parameter(param::all, "takes every record, so it cannot go with where or prefix");
  throw Problem(code::invalid_parameter, "No condition says which records are meant",
                "Give where, or all=true for every record of the collection.");
}

Reply change_records(Api& api, const Call& call, bool patches) {
  const auto at_most = call.get(param::at_most);
  const bool is_dry_run = call.get(param::dry_run);
  const bool reports_progress = call.get(param::progress);
  RecordQuery query = read_selection(call);
  const std::string body = call.request.read_body(limits::record_bytes_max, code::record_too_large, "A patch");
  // Whoever sends conditions there would otherwise delete more than they meant.
  if (!patches && !body.empty()) {
    throw Problem(code::bad_request, "This DELETE takes no body", "Give the conditions in the parameter where.");
  }
  auto patch = patches ? std::optional(JsonText::parse(body)) : std::nullopt;

  const auto place = take_place_for_job(api);
  const auto job = std::make_shared<BulkChange>(api.store, std::move(query), std::move(patch), call.rights());
  try {
    job->check(at_most, [&] {
      if (api.stopping)
        throw Problem(code::import_interrupted, "The server is stopping. Nothing was changed", "Run it again.");
    });
  } catch (const TooManyRecords& problem) {
    return refusal_for(problem);
  }
  return answer_with_job(api, job, {"change", is_dry_run, reports_progress, place});
}

}  // namespace

void add_bulk_routes(Router& router, Api& api) {
  for (const bool patches : {true, false}) {
    router.add_for_narrow_tokens({patches ? "PATCH" : "DELETE",
                                  "/v1/records/{collection}",
                                  Scope::write,
                                  {param::collection, param::where, param::short_where, param::prefix, param::all,
                                   param::tz, param::at_most, param::dry_run, param::progress},
                                  [&api, patches](Call& call) { return change_records(api, call, patches); }});
  }
}

}  // namespace outboxd
