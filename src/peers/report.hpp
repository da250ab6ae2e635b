// How a box is, as it tells its head office.
#pragma once

#include <vector>

#include "json/fields.hpp"
#include "monitoring/status.hpp"
#include "store/tables/alerts.hpp"

namespace outboxd {

/// It quotes no record and no reply, since it goes where no erasure reaches.
JsonText make_report(const std::string& box, const Status& status, const std::vector<Alert>& alerts);

/// What is kept and shown of another box's: every member that this release knows, each cut to size. Throws a `Problem`.
JsonText checked_report(Fields fields);

}  // namespace outboxd
