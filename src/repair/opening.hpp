#pragma once

#include <string>

#include "store/store.hpp"

namespace outboxd {

/// Comes before a `Store` opens the folder, whose lock the caller holds. It reads the log and the small tables, repairs
/// what it finds damaged, and lists what that lost. Throws a `Problem` that names the damage and says what to do if the
/// box must not start, as when a folder that has been used has no database.
void make_fit_to_open(const StoreSettings& settings, WallTime now);

/// Has the next start survey the whole database, and list `loss` unless it is empty.
void ask_for_survey_at_start(const DataFolder& folder, const std::string& loss = {});

}  // namespace outboxd
