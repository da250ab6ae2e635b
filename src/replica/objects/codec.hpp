// What an object holds: its content compressed with zstd, then cut into chunks that are each authenticated together
// with the object's name and all chunks before. With a key that is libsodium's secretstream; without, a BLAKE2b
// checksum. Either side works in about 3 MiB, whatever the size.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/key_ring.hpp"
#include "replica/objects/fault.hpp"

namespace outboxd {

/// Takes the next bytes of a stream. What it throws passes through whoever calls it.
using ByteSink = std::function<void(std::string_view)>;

/// Encrypts with the ring's current key, if it has one. Encoding the same content twice then gives different bytes.
class ObjectEncoder {
 public:
  ObjectEncoder(std::string_view name, const KeyRing& keys, ByteSink out);
  ~ObjectEncoder();

  void write(std::string_view content);
  /// Takes the last of the content, if any. An object that was not finished reads as cut.
  void finish(std::string_view rest = {});

 private:
  class State;
  std::unique_ptr<State> state_;
};

/// Gives `out` only content that is authenticated, at most 128 KiB at a time. It is whole only once `finish` returns.
/// Throws an `ObjectFault`: `damaged`, `locked` or `unencrypted`. Only the empty ring reads an unencrypted object.
class ObjectDecoder {
 public:
  ObjectDecoder(std::string_view name, const KeyRing& keys, ByteSink out);
  ~ObjectDecoder();

  void write(std::string_view stored);
  void finish();

 private:
  class State;
  std::unique_ptr<State> state_;
};

std::string encode_object(std::string_view name, const KeyRing& keys, std::string_view content);
/// Content beyond `bytes_max` counts as damage.
std::string decode_object(std::string_view name, const KeyRing& keys, std::string_view stored, std::size_t bytes_max);

}  // namespace outboxd
