#pragma once

#include <cstdio>
#include <cstdlib>

namespace outboxd {

/// Aborts on a bug, in every build. Input from a client or a destination must never reach one.
inline void expect(bool holds, const char* what) {
  if (holds) return;
  (void)std::fprintf(stderr, "outboxd has a bug: it expected that %s\n", what);
  std::abort();
}

}  // namespace outboxd
