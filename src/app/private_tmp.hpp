#pragma once

#include "app/config.hpp"

namespace outboxd {

/// Throws if the data, the backups or the replica lie in a `/tmp` that systemd removes when the service stops.
void refuse_private_tmp(const Config& config);

}  // namespace outboxd
