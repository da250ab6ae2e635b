// What the routes of imports and changes in bulk have in common.
#pragma once

#include <memory>

#include "api/routes.hpp"
#include "files/long_job.hpp"
#include "model/at_most.hpp"

namespace outboxd {

namespace param {

extern const FlagParameter progress;

}  // namespace param

/// One of the few places for long jobs, for as long as the result lives. Throws `overloaded`.
std::shared_ptr<void> take_place_for_job(Api& api);

struct JobRun {
  /// A string literal, for messages.
  std::string_view name;
  bool is_dry_run;
  bool reports_progress;
  std::shared_ptr<void> place;
};

/// Runs or rehearses a job that has been checked.
Reply answer_with_job(Api& api, const std::shared_ptr<LongJob>& job, const JobRun& run);

/// The problem, with its `count`.
Reply refusal_for(const TooManyRecords& problem);

}  // namespace outboxd
