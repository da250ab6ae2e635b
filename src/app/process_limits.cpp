#include "app/process_limits.hpp"

#include <malloc.h>
#include <sys/resource.h>

#include <algorithm>

#include "base/units.hpp"

namespace outboxd {

void raise_open_files_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = std::max(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, 16384));
  setrlimit(RLIMIT_NOFILE, &limit);
}

void bound_allocator() {
  mallopt(M_ARENA_MAX, 4);
  mallopt(M_MMAP_THRESHOLD, 512 * kib);
  mallopt(M_TRIM_THRESHOLD, 2 * mib);
}

}  // namespace outboxd
