#include "app/process_limits.hpp"

#include <malloc.h>
#include <sys/resource.h>

#include <algorithm>
#include <utility>

#include "base/units.hpp"

namespace outboxd {

void prepare_process() {
  // Left to itself glibc makes eight arenas a core, and each keeps the most that it ever held.
  mallopt(M_ARENA_MAX, 4);
  mallopt(M_MMAP_THRESHOLD, 512 * kib);
  mallopt(M_TRIM_THRESHOLD, 2 * mib);

  // Connections in and out can together pass the usual soft limit of 1,024.
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = std::max(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, 16384));
  setrlimit(RLIMIT_NOFILE, &limit);
}

Duration MemoryTrimmer::run_once() {
  // A process takes new pages by faulting them in.
  constexpr long faults_when_quiet = 16;
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const bool is_growing = usage.ru_minflt - std::exchange(faults_seen_, usage.ru_minflt) > faults_when_quiet;
  if (std::exchange(has_grown_, is_growing) && !is_growing) malloc_trim(0);
  return 2s;
}

}  // namespace outboxd
