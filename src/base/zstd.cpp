#include "base/zstd.hpp"

#include <zstd.h>

#include <memory>
#include <new>

namespace outboxd {

std::string zstd_pack(std::string_view bytes) {
  const std::unique_ptr<ZSTD_CCtx, std::size_t (*)(ZSTD_CCtx*)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::string packed(ZSTD_compressBound(bytes.size()), '\0');
  const std::size_t size = ZSTD_compress2(context.get(), packed.data(), packed.size(), bytes.data(), bytes.size());
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();
  packed.resize(size);
  return packed;
}

std::optional<std::string> zstd_unpack_if_packed(std::string bytes, std::size_t bytes_max) {
  if (!bytes.starts_with("\x28\xB5\x2F\xFD")) return bytes;
  // The marks for an error and for an unknown size are past any limit.
  const auto size = ZSTD_getFrameContentSize(bytes.data(), bytes.size());
  if (size > bytes_max) return std::nullopt;
  std::string content(size, '\0');
  if (ZSTD_decompress(content.data(), content.size(), bytes.data(), bytes.size()) != size) return std::nullopt;
  return content;
}

}  // namespace outboxd
