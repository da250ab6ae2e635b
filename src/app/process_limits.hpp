#pragma once

namespace outboxd {

/// Connections in and out can together pass the usual soft limit of 1,024.
void raise_open_files_limit();

}  // namespace outboxd
