#pragma once

#include <cstddef>

namespace outboxd {

/// Has the allocator return what is free to the system, after many blocks of `block_bytes` were freed in no
/// order. It may take some milliseconds, so it is for an idle moment.
void give_free_memory_back(std::size_t block_bytes);

}  // namespace outboxd
