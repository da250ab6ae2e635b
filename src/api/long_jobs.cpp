#include "api/long_jobs.hpp"

#include <fmt/core.h>

#include "store/store.hpp"

namespace outboxd {
namespace param {

const FlagParameter progress({.name = "progress", .help = "Report progress while writing"});

}  // namespace param

namespace {

constexpr const char* ndjson = "application/x-ndjson";
constexpr Duration progress_interval = 100ms;

/// Writes the rows, asking `carry_on` before each group. What it throws says how far the job came.
void write_rows(const Api& api, std::string_view name, LongJob& job, const std::function<bool()>& carry_on) {
  try {
    while (job.done() < job.total()) {
      if (api.stopping) throw Problem(code::import_interrupted, "The server is stopping");
      if (!carry_on()) throw Problem(code::import_interrupted, "The client has gone");
      job.write_group();
    }
  } catch (const Problem& problem) {
    Problem stopped(
        problem.code,
        fmt::format("The {} stopped after {} of {} rows. {}", name, job.done(), job.total(), problem.what()),
        problem.hint + (problem.hint.empty() ? "" : " ") +
            "Run it again to finish it: rows that are stored already make no second event.");
    stopped.field = problem.field;
    throw Problem(stopped);
  }
}

void write_rows_and_progress(const Api& api, std::string_view name, LongJob& job, ReplyStream& stream) {
  const BoxClock& clock = api.store.clock();
  Instant due = clock.now();
  try {
    write_rows(api, name, job, [&] {
      if (clock.now() < due) return true;
      due = clock.now() + progress_interval;
      return stream.write(fmt::format("{{\"done\":{},\"total\":{}}}\n", job.done(), job.total()));
    });
    stream.write(job.result().text() + '\n');
  } catch (const Problem& problem) {
    stream.write(Reply::of_problem(problem).body + '\n');
  }
}

}  // namespace

std::shared_ptr<void> take_place_for_job(Api& api) {
  if (auto place = api.imports.take()) return place;
  throw Problem(code::overloaded,
                fmt::format("{} imports and changes in bulk are running already", limits::imports_max),
                "Try again when one has ended.");
}

Reply answer_with_job(Api& api, const std::shared_ptr<LongJob>& job, const JobRun& run) {
  if (run.is_dry_run) {
    job->rehearse();
  } else if (run.reports_progress) {
    return {.content_type = ndjson,
            .stream = [&api, job, run](ReplyStream& stream) { write_rows_and_progress(api, run.name, *job, stream); }};
  } else {
    write_rows(api, run.name, *job, [] { return true; });
  }
  if (run.reports_progress) return {.body = job->result().text() + '\n', .content_type = ndjson};
  return Reply::json(job->result());
}

Reply refusal_for(const TooManyRecords& problem) {
  Reply reply = Reply::of_problem(problem);
  JsonWriter out;
  out.begin_object().members_of(JsonView::trusted(reply.body)).field("count", problem.count);
  reply.body = out.end_object().take();
  return reply;
}

}  // namespace outboxd
