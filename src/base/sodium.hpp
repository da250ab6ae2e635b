// For the files that call libsodium.
#pragma once

#include <sodium.h>

#include <string>
#include <string_view>

#include "base/expect.hpp"

namespace outboxd {

/// Must come before any other call of the library. Callable from any thread, any number of times.
inline void start_sodium() { expect(sodium_init() >= 0, "libsodium starts"); }

inline const unsigned char* raw(std::string_view bytes) { return reinterpret_cast<const unsigned char*>(bytes.data()); }
inline unsigned char* raw(std::string& bytes) { return reinterpret_cast<unsigned char*>(bytes.data()); }

}  // namespace outboxd
