#include "api/long_jobs.hpp"
#include "api/parameters.hpp"
#include "files/import.hpp"

namespace outboxd {
namespace {

Reply import_records(Api& api, const Call& call) {
  ImportOptions options = ImportOptions::of(call.get(param::collection), call);
  const bool reports_progress = call.get(param::progress);
  const bool is_dry_run = options.is_dry_run;
  const auto place = take_place_for_job(api);
  const auto job = std::make_shared<Import>(api.store, std::move(options));
  try {
    const auto body = [&](const Request::Take& take) {
      call.request.stream_body(limits::import_bytes_max, code::import_too_large, "An import", take);
    };
    if (!job->check(body)) return job->refusal();
  } catch (const TooManyRecords& problem) {
    return refusal_for(problem);
  } catch (const Problem&) {
    if (!api.stopping) throw;
    throw Problem(code::import_interrupted, "The server is stopping. Nothing was imported", "Run the import again.");
  }
  return answer_with_job(api, job, {"import", is_dry_run, reports_progress, place});
}

}  // namespace

void add_import_routes(Router& router, Api& api) {
  ParameterList parameters = ImportOptions::parameters();
  parameters.emplace(parameters.begin(), param::collection);
  parameters.emplace_back(param::progress);
  router.add_for_narrow_tokens({"POST", "/v1/import/{collection}", Scope::write, std::move(parameters),
                                [&api](Call& call) { return import_records(api, call); }});
}

}  // namespace outboxd
