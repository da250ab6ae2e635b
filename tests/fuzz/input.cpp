#include "fuzz/input.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t count) {
  outboxd::test::fuzz({reinterpret_cast<const char*>(bytes), count});
  return 0;
}
