#include "base/memory.hpp"

#include <algorithm>
#include <memory>
#include <vector>

// Weak, since tests and sanitized builds are linked without tcmalloc.
extern "C" [[gnu::weak]] void MallocExtension_ReleaseFreeMemory();
extern "C" [[gnu::weak]] void MallocExtension_MarkThreadIdle();
extern "C" [[gnu::weak]] int MallocExtension_GetNumericProperty(const char* name, std::size_t* value);

namespace outboxd {
namespace {

std::size_t free_bytes_in(const char* property) {
  std::size_t bytes = 0;
  MallocExtension_GetNumericProperty(property, &bytes);
  return bytes;
}

}  // namespace

void give_free_memory_back(std::size_t block_bytes) {
  if (MallocExtension_ReleaseFreeMemory == nullptr) return;
  // tcmalloc keeps the first blocks that are freed, and each holds on to the whole span around it. Freed again by
  // address, they lie in few spans, but only if every gap in those was filled first.
  const std::size_t count =
      (free_bytes_in("tcmalloc.central_cache_free_bytes") + free_bytes_in("tcmalloc.transfer_cache_free_bytes") +
       free_bytes_in("tcmalloc.thread_cache_free_bytes")) /
      block_bytes;
  std::vector<std::unique_ptr<char[]>> blocks(count);
  for (auto& block : blocks) block = std::make_unique_for_overwrite<char[]>(block_bytes);
  std::ranges::sort(blocks);
  for (auto& block : blocks) block.reset();
  // What this thread has freed lies in a cache of its own until then.
  MallocExtension_MarkThreadIdle();
  MallocExtension_ReleaseFreeMemory();
}

}  // namespace outboxd
