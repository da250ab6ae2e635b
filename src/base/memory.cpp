#include "base/memory.hpp"

// Weak, since tests and sanitized builds are linked without tcmalloc.
extern "C" [[gnu::weak]] void MallocExtension_ReleaseFreeMemory();
extern "C" [[gnu::weak]] void MallocExtension_MarkThreadIdle();

namespace outboxd {

void give_free_memory_back() {
  if (MallocExtension_ReleaseFreeMemory == nullptr) return;
  // What this thread has freed lies in a cache of its own until then.
  MallocExtension_MarkThreadIdle();
  MallocExtension_ReleaseFreeMemory();
}

}  // namespace outboxd
