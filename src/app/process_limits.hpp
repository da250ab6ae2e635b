#pragma once

#include "base/time.hpp"

namespace outboxd {

/// Fits the allocator and the limit on open files to a server. Call before starting threads.
void prepare_process();

/// Hands freed memory back to the system once the process has gone quiet. Returns when to call again.
class MemoryTrimmer {
 public:
  Duration run_once();

 private:
  long faults_seen_ = 0;
  bool has_grown_ = false;
};

}  // namespace outboxd
