// How jemalloc is fitted in. It replaces the C library's allocator, which is slow under libcurl's many small blocks.
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <ctime>

extern "C" {

/// jemalloc reads this as it starts. Left to itself it makes four arenas a core, caches much for each thread, and gives
/// memory back only while the process is busy.
const char* malloc_conf =
    "narenas:2,tcache_nslots_small_max:100,thp:never,"
    "dirty_decay_ms:1000,background_thread:true,max_background_threads:1";

// jemalloc makes these two calls with its locks held. A preloaded library that takes them over and allocates, such as
// libfaketime, would hang the process. So the linker sends them here, where jemalloc's uses bypass any such library.

int __real_clock_gettime(clockid_t clock, timespec* time);
int __real_pthread_cond_init(pthread_cond_t* condition, const pthread_condattr_t* attributes);

int __wrap_clock_gettime(clockid_t clock, timespec* time) {
  if (clock != CLOCK_MONOTONIC_COARSE) return __real_clock_gettime(clock, time);
  return static_cast<int>(syscall(SYS_clock_gettime, clock, time));
}

int __wrap_pthread_cond_init(pthread_cond_t* condition, const pthread_condattr_t* attributes) {
  if (attributes != nullptr) return __real_pthread_cond_init(condition, attributes);
  *condition = PTHREAD_COND_INITIALIZER;
  return 0;
}
}
