#include <fmt/core.h>

#include "api/routes.hpp"
#include "api/views.hpp"
#include "import/import.hpp"
#include "store/records.hpp"
#include "store/store.hpp"

namespace outboxd {
namespace {

constexpr const char* ndjson = "application/x-ndjson";
constexpr Duration progress_interval = 100ms;
constexpr std::size_t export_chunk_bytes = 256 * kib;

/// Writes the rows, asking `carry_on` before each group. What it throws says how far the import came.
void write_rows(const Api& api, Import& job, const std::function<bool()>& carry_on) {
  try {
    while (job.done() < job.total()) {
      if (api.stopping) throw Problem(code::import_interrupted, "The server is stopping");
      if (!carry_on()) throw Problem(code::import_interrupted, "The client has gone");
      job.write_group();
    }
  } catch (const Problem& problem) {
    throw Problem(problem.code,
                  fmt::format("The import stopped after {} of {} rows. {}", job.done(), job.total(), problem.what()),
                  problem.hint + (problem.hint.empty() ? "" : " ") +
                      "Run it again to finish it: rows that are stored already make no second event.");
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
  ImportOptions options = ImportOptions::of(call);
  const bool reports_progress = call.choice("progress", {"true", "false"}) == "true";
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
  if (reports_progress) {
    return {.content_type = ndjson,
            .stream = [&api, job, place](ReplyStream& stream) { write_rows_and_progress(api, *job, stream); }};
  }
  write_rows(api, *job, [] { return true; });
  return Reply::json(job->result());
}

/// Each chunk is read under a snapshot of its own, which ends before the write: a stalled client must not keep a
/// connection, or keep the log from starting over.
void write_export(Store& store, RecordRange range, ReplyStream& stream) {
  for (bool more = true; more;) {
    std::string chunk;
    scan_records(*store.readers().for_api(), RecordRange(range), [&](const Record& record) {
      JsonWriter line;
      write_record_item(line, record);
      range.after = record.id;
      return chunk.append(line.take()).append(1, '\n').size() < export_chunk_bytes;
    });
    more = chunk.size() >= export_chunk_bytes;
    if (!stream.write(chunk)) throw std::runtime_error("the client stopped reading an export");
  }
}

Reply export_records(Store& store, const Call& call) {
  check_collection(call.segment(0));
  const RecordRange range{call.segment(0)};
  return {.content_type = ndjson,
          .stream = [&store, range](ReplyStream& stream) { write_export(store, range, stream); }};
}

}  // namespace

void add_import_routes(Router& router, Api& api) {
  router.add({"POST",
              "/v1/import/{collection}",
              Scope::write,
              {"id_field", "data_field", "types", "charset", "on_error", "progress"},
              [&api](Call& call) { return import_records(api, call); }});
  router.add({"GET", "/v1/export/{collection}", Scope::read, {}, [&api](Call& call) {
                return export_records(api.store, call);
              }});
}

}  // namespace outboxd
