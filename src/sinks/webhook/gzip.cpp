#include "sinks/webhook/gzip.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <array>
#include <new>

namespace outboxd {
namespace {

/// zlib's way to ask for gzip's header and checksum.
constexpr int gzip_window = MAX_WBITS + 16;
constexpr int default_memory_level = 8;

z_stream stream_over(std::string_view bytes) {
  return {.next_in = reinterpret_cast<const Bytef*>(bytes.data()), .avail_in = static_cast<uInt>(bytes.size())};
}

}  // namespace

std::string gzip(std::string_view bytes) {
  z_stream stream = stream_over(bytes);
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, gzip_window, default_memory_level, Z_DEFAULT_STRATEGY) !=
      Z_OK) {
    throw std::bad_alloc();
  }
  std::string packed(deflateBound(&stream, bytes.size()), '\0');
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

std::optional<std::string> gunzip(std::string_view packed, std::size_t bytes_max) {
  z_stream stream = stream_over(packed);
  std::string bytes;
  std::array<char, 16384> piece{};
  int result = inflateInit2(&stream, gzip_window);
  while (result == Z_OK && bytes.size() <= bytes_max) {
    stream.next_out = reinterpret_cast<Bytef*>(piece.data());
    stream.avail_out = piece.size();
    result = inflate(&stream, Z_NO_FLUSH);
    bytes.append(piece.data(), piece.size() - stream.avail_out);
  }
  inflateEnd(&stream);
  return result == Z_STREAM_END && bytes.size() <= bytes_max ? std::optional(std::move(bytes)) : std::nullopt;
}

}  // namespace outboxd
