#include "store/writer.hpp"

#include <sqlite3.h>

#include <algorithm>
#include <array>
#include <future>

#include "base/memory.hpp"
#include "base/units.hpp"
#include "base/worker.hpp"
#include "store/change_log.hpp"
#include "store/checkpoints.hpp"
#include "store/tables/jumps.hpp"

namespace outboxd {
namespace {

constexpr std::size_t group_weight_max = 2000;
/// A light job may turn out to write large events, so a commit also ends once it holds this much of them.
constexpr std::int64_t commit_bytes_max = 16 * mib;
constexpr int reader_wait_millis = 100;
/// A cache that has grown past this is given up after so long without a write, with all else that the burst left free.
constexpr std::size_t idle_cache_bytes_max = mib;
constexpr Duration idle_after = 2s;

std::size_t cache_bytes(Database& database) {
  int bytes = 0;
  int unused = 0;
  sqlite3_db_status(database.handle(), SQLITE_DBSTATUS_CACHE_USED, &bytes, &unused, 0);
  return static_cast<std::size_t>(bytes);
}

void give_cache_back(Database& database) try {
  // About what SQLite adds to each page in its cache.
  constexpr std::size_t header_bytes = 272;
  const std::size_t block_bytes =
      header_bytes + static_cast<std::size_t>(database.integer("PRAGMA page_size").value_or(0));
  sqlite3_db_release_memory(database.handle());
  give_free_memory_back(block_bytes);
} catch (const Problem&) {
  // The next write meets the same failure, and reports it.
}

bool is_storage_failure(const Problem& problem) {
  return problem.is(code::disk_full) || problem.is(code::storage_error);
}

}  // namespace

struct Writer::Job {
  const Work& work;
  WriteRules rules;
  std::exception_ptr failure;
};

/// Jobs that commit together. One call wakes all their threads: woken one by one, each would take the core from the
/// writer.
struct Writer::Group {
  std::vector<Job*> jobs;
  std::size_t weight = 0;
  /// Its one job runs outside any transaction.
  bool takes_over = false;
  std::promise<void> end;
  std::shared_future<void> ended = end.get_future().share();
};

Writer::Writer(Database& database, Disk& disk, const BoxClock& clock, Random& random, std::string_view source,
               const std::string& vfs)
    : database_(database),
      disk_(disk),
      clock_(clock),
      committed_(database, random, source, latest_),
      change_log_(std::make_unique<ChangeLogKeeper>(database)),
      checkpoints_(std::make_unique<Checkpoints>(database, vfs)),
      last_seq_(committed_.last_seq_),
      events_bytes_(committed_.events_bytes_) {
  sqlite3_busy_timeout(database.handle(), reader_wait_millis);
  thread_ = std::thread([this] { run(); });
}

Writer::~Writer() {
  {
    const Lock lock(mutex_);
    stopping_ = true;
  }
  arrived_.notify_one();
  thread_.join();
}

void Writer::write(const Work& work, WriteRules rules) {
  Job job{work, std::move(rules)};
  std::shared_future<void> ended;
  {
    const Lock lock(mutex_);
    if (waiting_.empty() || waiting_.back()->weight >= group_weight_max) waiting_.push_back(std::make_unique<Group>());
    Group& group = *waiting_.back();
    group.jobs.push_back(&job);
    group.weight += job.rules.weight;
    ended = group.ended;
  }
  arrived_.notify_one();
  ended.wait();
  if (job.failure) std::rethrow_exception(job.failure);
}

void Writer::take_over(const std::function<void(Database&)>& work) {
  const Work outside = [&](Transaction& none) { work(none.database()); };
  Job job{outside};
  auto group = std::make_unique<Group>(Group{.jobs = {&job}, .weight = group_weight_max, .takes_over = true});
  const auto ended = group->ended;
  {
    const Lock lock(mutex_);
    waiting_.push_back(std::move(group));
  }
  arrived_.notify_one();
  ended.wait();
  if (job.failure) std::rethrow_exception(job.failure);
}

void Writer::before_checkpoint(std::function<void(Database&)> listener) { checkpoints_->listen(std::move(listener)); }

void Writer::wait_past(Seq seen, Duration longest) {
  const Lock lock(mutex_);
  appended_.wait_for(mutex_, longest, [&] { return last_seq() > seen; });
}

void Writer::skip_seqs(Seq known) { seq_floor_ = seq_after_jump(std::max(last_seq(), known), clock_.wall()); }

void Writer::save_time_when_due(std::optional<WallTime> milestone) {
  const BoxClock::Reading time = clock_.read();
  {
    const Lock lock(mutex_);
    const bool has_run_on = time.timeline->settles_at() && time.now >= saved_time_.now + time.timeline->settle() / 20;
    const bool has_passed = milestone && *milestone > saved_time_.wall && *milestone <= time.wall;
    if (time.timeline == saved_time_.timeline && !has_run_on && !has_passed) return;
  }
  write([](Transaction& /*transaction*/) {});
}

void Writer::run() {
  name_this_thread("writer");
  while (const auto group = take_group()) {
    for (std::span<Job* const> left = group->jobs; !left.empty();) {
      const Pulse::Beat beat(pulse_);
      const Seq before = last_seq_;
      std::size_t done = left.size();
      try {
        if (group->takes_over) hand_over(*left.front());
        if (!group->takes_over) done = commit(left);
      } catch (const Problem& problem) {
        // A full disk may first show at COMMIT, and takes the whole transaction with it, savepoints and all.
        database_.roll_back();
        disk_.note_failed_commit(problem);
        committed_.shrink_log_ = true;
        for (Job* job : left) job->failure = std::make_exception_ptr(problem);
      }
      if (std::exchange(committed_.shrink_log_, false)) checkpoints_->empty_log();
      if (last_seq() != before && listener_) listener_();
      left = left.subspan(done);
      if (left.empty()) group->end.set_value();
      checkpoints_->tend();
    }
  }
  end_tail();
}

void Writer::end_tail() try {
  if (committed_.tail_through_ == Seq{}) return;
  const Work nothing = [](Transaction& /*transaction*/) {};
  Job job{nothing};
  commit(std::array{&job});
} catch (const Problem&) {
  // Whoever reads the counters next adds the tail.
  database_.roll_back();
}

std::size_t Writer::jobs_waiting() {
  const Lock lock(mutex_);
  std::size_t jobs = 0;
  for (const auto& group : waiting_) jobs += group->jobs.size();
  return jobs;
}

std::unique_ptr<Writer::Group> Writer::take_group() {
  const auto has_news = [this]() REQUIRES(mutex_) { return stopping_ || !waiting_.empty(); };
  bool is_idle = false;
  {
    const Lock lock(mutex_);
    appended_.notify_all();
    is_idle = !has_news() && cache_bytes(database_) > idle_cache_bytes_max &&
              !arrived_.wait_for(mutex_, idle_after, has_news);
  }
  if (is_idle) give_cache_back(database_);
  const Lock lock(mutex_);
  arrived_.wait(mutex_, has_news);
  if (waiting_.empty()) return nullptr;
  auto group = std::move(waiting_.front());
  waiting_.pop_front();
  return group;
}

std::size_t Writer::commit(std::span<Job* const> jobs) {
  const auto refusal = disk_.make_room();
  Transaction transaction = committed_;
  transaction.start(clock_, seq_floor_);
  latest_.roll_back_to(committed_.last_seq_);
  database_.run("BEGIN IMMEDIATE");
  change_log_->start();
  if (transaction.last_seq_ > committed_.last_seq_) note_jump(database_, committed_.last_seq_, transaction.last_seq_);
  std::size_t done = 0;
  while (done < jobs.size() && transaction.events_bytes_ - committed_.events_bytes_ < commit_bytes_max) {
    Job* job = jobs[done++];
    if (refusal && job->rules.adds_data) {
      job->failure = std::make_exception_ptr(*refusal);
    } else {
      apply(*job, transaction);
    }
  }
  if (std::ranges::all_of(jobs.first(done), [](const Job* job) { return job->failure != nullptr; })) {
    database_.roll_back();
    return done;
  }
  // A restore takes the counters in the replica for the box's last word.
  transaction.settle_counters(!change_log_->is_kept() && std::ranges::all_of(jobs.first(done), [](const Job* job) {
    return job->rules.adds_data;
  }));
  change_log_->store(transaction.now());
  database_.run("COMMIT");

  disk_.note_commit();
  events_bytes_ = transaction.events_bytes_;
  events_made_ += transaction.events_made_;
  writes_made_ += transaction.writes_made_;
  ++commits_;
  last_notice_ = transaction.last_notice_;
  transaction.alters_entries_ ? latest_.forget_all() : latest_.commit();
  last_seq_ = transaction.last_seq_;
  committed_ = std::move(transaction);
  const Lock lock(mutex_);
  saved_time_ = committed_.time();
  return done;
}

void Writer::hand_over(Job& job) {
  checkpoints_->wait_for_slice();
  latest_.forget_all();
  try {
    change_log_->start_blindly();
    job.work(committed_);
    committed_ = Transaction(database_, *committed_.random_, committed_.source_, latest_);
    events_bytes_ = committed_.events_bytes_;
    last_seq_ = committed_.last_seq_;
    if (const Lock lock(mutex_); saved_time_.timeline) saved_time_ = {};
    if (change_log_->has_notes()) {
      database_.run("BEGIN IMMEDIATE");
      change_log_->store(clock_.now());
      database_.run("COMMIT");
    }
  } catch (const std::exception&) {
    database_.roll_back();
    job.failure = std::current_exception();
  }
  committed_.shrink_log_ = true;
}

void Writer::apply(Job& job, Transaction& transaction) {
  std::optional<Transaction> before;
  if (!job.rules.checks_first || (job.rules.may_fail_late && job.rules.may_fail_late(database_))) {
    before = transaction;
    database_.run("SAVEPOINT job");
  }
  try {
    job.work(transaction);
  } catch (const Problem& problem) {
    if (is_storage_failure(problem)) throw;
    job.failure = std::current_exception();
  } catch (const std::exception& error) {
    if (!before) throw Problem(code::internal_error, error.what());
    job.failure = std::current_exception();
  }
  if (!before) return;
  if (job.failure) {
    database_.run("ROLLBACK TO job");
    transaction = std::move(*before);
    latest_.roll_back_to(transaction.last_seq_);
  }
  database_.run("RELEASE job");
}

}  // namespace outboxd
