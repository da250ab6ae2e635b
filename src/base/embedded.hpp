#pragma once

#include <span>
#include <string_view>

namespace outboxd {

/// A file compiled into the binary by `tools/embed`.
struct EmbeddedFile {
  std::string_view name;
  std::string_view content;
};

using EmbeddedFiles = std::span<const EmbeddedFile>;

}  // namespace outboxd
