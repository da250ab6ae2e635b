#pragma once

namespace outboxd {

/// Has the allocator return what is free to the system. It may take some milliseconds, so it is for an idle moment.
void give_free_memory_back();

}  // namespace outboxd
