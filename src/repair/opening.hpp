#pragma once

#include <string>
#include <vector>

#include "store/store.hpp"

namespace outboxd {

/// Comes before a `Store` opens the folder, whose lock the caller holds. It reads the log and the small tables, repairs
/// what it finds damaged, and lists what that lost. Throws a `Problem` that names the damage and says what to do if the
/// box must not start, as when a folder that has been used has no database.
void make_fit_to_open(const StoreSettings& settings, WallTime now);

/// The files by which a repair that is cut short has the next start go on with it, whether they are there or not.
std::vector<std::string> marks_of_repair(const DataFolder& folder);
/// The folder's database, or what such a repair has made to replace it.
std::string database_to_start_from(const DataFolder& folder);

/// Has the next start survey the whole database, and list `loss` unless it is empty.
void ask_for_survey_at_start(const DataFolder& folder, const std::string& loss = {});

}  // namespace outboxd
