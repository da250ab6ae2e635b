// What the routes of imports and changes in bulk have in common.
#pragma once

#include <memory>

#include "api/routes.hpp"
#include "collections/at_most.hpp"
#include "files/long_job.hpp"

namespace outboxd {

namespace param {

extern const FlagParameter progress;

}  // namespace param

/// One of the few places for long jobs, for as long as the result lives. Throws `overloaded`.
std::shared_ptr<void> take_place_for_job(Api& api);

/// Runs or rehearses a job that has been checked, with `progress` if the call asks for it. `name` is a string literal.
Reply answer_with_job(Api& api, const Call& call, std::string_view name, const std::shared_ptr<LongJob>& job,
                      bool is_dry_run, const std::shared_ptr<void>& place);

/// The problem, with its `count`.
Reply refusal_for(const TooManyRecords& problem);

}  // namespace outboxd
