#pragma once

namespace outboxd {

/// Connections in and out can together pass the usual soft limit of 1,024.
void raise_open_files_limit();

/// Left to itself glibc makes eight arenas a core, and each keeps the most that it ever held. Call it before any thread
/// starts.
void bound_allocator();

}  // namespace outboxd
