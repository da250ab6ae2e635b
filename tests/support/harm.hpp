#pragma once

#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

#include "base/expect.hpp"

namespace outboxd::test {

inline std::string read_file(const std::string& path) {
  std::string bytes(std::filesystem::file_size(path), '\0');
  std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes));
  return bytes;
}

/// Changes the file where it lies, as a disk would.
inline void overwrite(const std::string& path, std::size_t offset, std::string_view bytes) {
  std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
  file.seekp(static_cast<std::streamoff>(offset)).write(bytes.data(), std::ssize(bytes));
  expect(file.good(), "a file can be overwritten");
}

inline void flip_bit(const std::string& path, std::size_t offset, unsigned bit = 0) {
  overwrite(path, offset, std::string(1, static_cast<char>(read_file(path).at(offset) ^ (1 << bit))));
}

/// Where `text` first stands in the file.
inline std::size_t offset_of(const std::string& path, std::string_view text) {
  const std::size_t offset = read_file(path).find(text);
  expect(offset != std::string::npos, "the text is in the file");
  return offset;
}

inline void zero_block_at(const std::string& path, std::size_t offset) {
  overwrite(path, offset - offset % 4096, std::string(4096, '\0'));
}

}  // namespace outboxd::test
