#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/key_ring.hpp"

namespace outboxd {

/// The layer of an object under its compression: a header, and then chunks. Each chunk is bound to the header, the
/// object's name, its place, and whether it is the last. One chain either wraps or unwraps.
///
///     header = "obx1", key id (8 bytes; zeros for no key), secretstream header (24; or zeros), checksum of these (4)
///     chunk  = at most `chunk_bytes`, and `overhead_bytes`. The last one, and only that, is shorter; it may be empty.
class ChunkChain {
 public:
  static constexpr std::size_t header_bytes = 40;
  static constexpr std::size_t chunk_bytes = 65536;
  static constexpr std::size_t overhead_bytes = 17;

  /// Also fills in the `header` to store.
  static std::unique_ptr<ChunkChain> to_wrap(std::string_view name, const KeyRing& keys, std::string& header);
  /// Throws an `ObjectFault`.
  static std::unique_ptr<ChunkChain> to_unwrap(std::string_view name, const KeyRing& keys, std::string_view header);

  virtual ~ChunkChain() = default;

  virtual std::string wrap(std::string_view chunk, bool is_last) = 0;
  /// Empty unless this is the very chunk that was wrapped at this place. It has at least `overhead_bytes`.
  virtual std::optional<std::string> unwrap(std::string_view stored, bool is_last) = 0;
};

}  // namespace outboxd
