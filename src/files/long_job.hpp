// Changing many records at once. Its words:
//   stage  where a job's rows wait, from its check, which writes nothing, until they are written
//   group  the rows that one turn of the writer commits
#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string>

#include "files/scratch.hpp"
#include "files/stage.hpp"
#include "model/rights.hpp"

namespace outboxd {

/// An import or a change in bulk. Its check fills the stage, and `write_group` then stores that bit by bit, with room
/// for other writes between. Each row is judged against its record as it is written, and one that changes nothing makes
/// no event. So running an interrupted job again finishes it. One thread at a time.
class LongJob {
 public:
  virtual ~LongJob() = default;

  /// Commits the next few rows together. They survive power loss once this returns. If it throws, the job has ended.
  void write_group();
  /// In place of writing: counts what that would do now.
  void rehearse();

  std::int64_t done() const { return done_; }
  std::int64_t total() const { return stage_.size(); }
  /// Of the rows that are done.
  virtual JsonText result() const = 0;

 protected:
  enum class Effect { passed_over, unchanged, created, updated, deleted };

  /// `name` is as for `Scratch`. Unless it `notifies`, its events are for the mirrors alone.
  LongJob(Store& store, std::string_view name, std::string collection, Rights rights, bool notifies);

  /// What the record is to hold, which for a row that removes may be anything; or nothing, to pass the row over. It may
  /// run on the writer's thread, and more than once for a row.
  virtual std::optional<JsonText> judge(StagedRow& row, const std::optional<Record>& stored) const = 0;
  /// Once for each row, after its commit.
  virtual void count(const StagedRow& row, Effect effect) = 0;
  /// Runs before the first group.
  virtual void prepare() {}

  void set_order(Stage::Order order) { order_ = order; }
  /// Throws `disk_full` unless there is room for the rows and their events. `bytes` is no less than the size of their
  /// ids and records.
  void check_room(std::int64_t bytes);
  /// Throws `read_only` if a row would change another box's record.
  void check_owners();

  Store& store_;
  const std::string collection_;
  const Rights rights_;
  Scratch scratch_;
  Stage stage_;

 private:
  using Visit = std::function<void(const StagedRow&, Effect, std::size_t bytes)>;

  /// Judges every row, and writes none.
  void foresee(const Visit& visit);
  void begin();
  void give_way(std::int64_t events, std::chrono::nanoseconds took);

  bool notifies_;
  Stage::Order order_ = Stage::Order::added;
  bool has_begun_ = false;
  /// Taken from the stage, and not yet written.
  std::deque<StagedRow> next_rows_;
  std::size_t next_bytes_ = 0;
  std::int64_t done_ = 0;
  /// The outbox's end after our last group.
  Seq last_seq_{};
  /// Someone else has written since it began.
  bool has_company_ = false;
};

}  // namespace outboxd
