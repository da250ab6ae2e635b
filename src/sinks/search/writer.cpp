#include "sinks/search/writer.hpp"

#include "sinks/search/documents.hpp"
#include "sinks/search/reindex.hpp"

namespace outboxd {
namespace {

constexpr Duration caches_kept_for = 2s;

}  // namespace

SearchWriter::SearchWriter(SearchFile& file) : file_(file), worker_("index", bell_, [this] { return run_once(); }) {}

void SearchWriter::post(Job job) {
  const Lock lock(mutex_);
  jobs_.push_back(std::move(job));
  bell_.ring();
}

void SearchWriter::forget(DestinationId destination) {
  const Lock lock(mutex_);
  forgotten_.push_back(destination);
  bell_.ring();
}

Duration SearchWriter::run_once() {
  std::deque<Job> jobs;
  std::optional<DestinationId> forgotten;
  {
    const Lock lock(mutex_);
    jobs.swap(jobs_);
    if (!forgotten_.empty()) forgotten = forgotten_.front();
  }
  for (const Job& job : jobs) job();
  may_shrink_ = may_shrink_ || !jobs.empty();

  if (forgotten) {
    if (file_.exists()) {
      file_.write(
          [&](Database& database) { database.run("UPDATE destinations SET forgotten = 1 WHERE id = ?1", *forgotten); });
    }
    sweep_owed_ = true;
    const Lock lock(mutex_);
    forgotten_.pop_front();
    return 0ms;
  }
  if (sweep_owed_) sweep_owed_ = sweep();
  if (!sweep_owed_ && reindexing_owed_) reindexing_owed_ = reindex();
  if (sweep_owed_ || reindexing_owed_) return 0ms;
  if (!jobs.empty()) return caches_kept_for;
  if (std::exchange(may_shrink_, false) && file_.exists()) file_.write(shrink_if_nearly_empty);
  file_.release_memory();
  return 1h;
}

bool SearchWriter::reindex() {
  if (!file_.exists()) return false;
  bool went_on = false;
  file_.write([&](Database& database) {
    database.run("BEGIN");
    went_on = continue_reindexing(database);
    database.run("COMMIT");
  });
  return went_on;
}

bool SearchWriter::sweep() {
  if (!file_.exists()) return false;
  file_.remove_if([](Database& database) { return database.integer("SELECT min(forgotten) FROM destinations") == 1; });
  if (!file_.exists()) return false;

  std::optional<std::int64_t> id;
  file_.write([&](Database& database) {
    id = database.integer("SELECT id FROM destinations WHERE forgotten");
    if (!id) return;
    database.run("BEGIN");
    if (!remove_some_documents(database, DestinationId{*id})) {
      database.run("DELETE FROM destinations WHERE id = ?1", *id);
    }
    database.run("COMMIT");
  });
  return id.has_value();
}

}  // namespace outboxd
