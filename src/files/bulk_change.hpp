#pragma once

#include "collections/queries/query.hpp"
#include "files/long_job.hpp"

namespace outboxd {

/// Deletes or patches the records that a query takes. One that it no longer takes when its turn comes is left alone,
/// and so is one that it did not take at the check.
class BulkChange final : public LongJob {
 public:
  /// With no `patch` it deletes. Throws `insufficient_scope` unless the caller may do that, and may read the
  /// collection.
  BulkChange(Store& store, RecordQuery query, std::optional<JsonText> patch, const Rights& rights);

  /// Finds the matches, and writes nothing. Throws `too_many_records`, `disk_full`, or what a record would be refused
  /// for. It calls `pulse` now and then, which may throw to give up.
  void check(std::optional<std::int64_t> at_most, const std::function<void()>& pulse);

  /// `{matched, changed}`
  JsonText result() const override;

 private:
  std::optional<JsonText> judge(StagedRow& row, const std::optional<Record>& stored) const override;
  void count(const StagedRow& row, Effect effect) override;

  RecordQuery query_;
  std::optional<JsonText> patch_;
  std::int64_t matched_ = 0;
  std::int64_t changed_ = 0;
};

}  // namespace outboxd
