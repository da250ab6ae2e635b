#include "base/random.hpp"

#include <openssl/rand.h>

#include <array>

#include "base/expect.hpp"

namespace outboxd {
namespace {

class SystemRandom final : public Random {
 public:
  std::uint64_t next() override {
    // OpenSSL's cost is per call, and every event needs a number.
    thread_local std::array<std::uint64_t, 32> pool;
    thread_local std::size_t left = 0;
    if (left == 0) {
      expect(RAND_bytes(reinterpret_cast<unsigned char*>(pool.data()), sizeof pool) == 1, "the system has randomness");
      left = pool.size();
    }
    return pool[--left];
  }
};

}  // namespace

std::string Random::bytes(std::size_t count) {
  std::string result(count, '\0');
  for (char& byte : result) byte = static_cast<char>(next());
  return result;
}

Random& system_random() {
  static SystemRandom random;
  return random;
}

}  // namespace outboxd
