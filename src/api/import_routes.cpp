#include <fmt/core.h>

#include "api/parameters.hpp"
#include "api/routes.hpp"
#include "files/import.hpp"
#include "store/store.hpp"

namespace outboxd {
namespace param {

const FlagParameter progress({.name = "progress", .help = "Report progress while writing"});

}  // namespace param

namespace {

constexpr const char* ndjson = "application/x-ndjson";
constexpr Duration progress_interval = 100ms;

/// Writes the rows, asking `carry_on` before each group. What it throws says how far the import came.
void write_rows(const Api& api, Import& job, const std::function<bool()>& carry_on) {
  try {
    while (job.done() < job.total()) {
      if (api.stopping) throw Problem(code::import_interrupted, "The server is stopping");
      if (!carry_on()) throw Problem(code::import_interrupted, "The client has gone");
      job.write_group();
    }
  } catch (const Problem& problem) {
    Problem stopped(problem.code,
                    fmt::format("The import stopped after {} of {} rows. {}", job.done(), job.total(), problem.what()),
                    problem.hint + (problem.hint.empty() ? "" : " ") +
                        "Run it again to finish it: rows that are stored already make no second event.");
    stopped.field = problem.field;
    throw Problem(stopped);
  }
}

void write_rows_and_progress(const Api& api, Import& job, ReplyStream& stream) {
  const BoxClock& clock = api.store.clock();
  Instant due = clock.now();
  try {
    write_rows(api, job, [&] {
      if (clock.now() < due) return true;
      due = clock.now() + progress_interval;
      return stream.write(fmt::format("{{\"done\":{},\"total\":{}}}\n", job.done(), job.total()));
    });
    stream.write(job.result().text() + '\n');
  } catch (const Problem& problem) {
    stream.write(Reply::of_problem(problem).body + '\n');
  }
}

Reply import_records(Api& api, const Call& call) {
  ImportOptions options = ImportOptions::of(call.get(param::collection), call);
  const bool reports_progress = call.get(param::progress);
  const bool is_dry_run = options.is_dry_run;
  const auto place = api.imports.take();
  if (!place) {
    throw Problem(code::overloaded, fmt::format("{} imports are running already", limits::imports_max),
                  "Try again when one has ended.");
  }

  const auto job = std::make_shared<Import>(api.store, std::move(options));
  try {
    if (!job->check(call.request)) return job->refusal();
  } catch (const Problem&) {
    if (!api.stopping) throw;
    throw Problem(code::import_interrupted, "The server is stopping. Nothing was imported", "Run the import again.");
  }
  if (is_dry_run && !reports_progress) return Reply::json(job->rehearse());
  if (is_dry_run) return {.body = job->rehearse().text() + '\n', .content_type = ndjson};
  if (reports_progress) {
    return {.content_type = ndjson,
            .stream = [&api, job, place](ReplyStream& stream) { write_rows_and_progress(api, *job, stream); }};
  }
  write_rows(api, *job, [] { return true; });
  return Reply::json(job->result());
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
