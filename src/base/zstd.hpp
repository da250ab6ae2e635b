#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace outboxd {

/// One frame, with its size and a checksum.
std::string zstd_pack(std::string_view bytes);

/// What does not start as a frame is given as it is. Empty if the frame is broken, does not say its size, or holds more
/// than `bytes_max`.
std::optional<std::string> zstd_unpack_if_packed(std::string bytes, std::size_t bytes_max);

}  // namespace outboxd
