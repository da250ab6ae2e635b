#pragma once

#include "api/router.hpp"

namespace outboxd {

class Backups;

/// `backups` outlives the router.
void add_backup_routes(Router& router, Backups& backups);

}  // namespace outboxd
