#pragma once

#include <functional>
#include <string_view>

namespace outboxd {

/// Calls `visit` at the end of each element, with its path, such as `Error/Code`, and the text after its last child.
/// False unless the document is whole and well-formed, has no DTD, and nests no deeper than S3's replies do.
bool read_xml(std::string_view document,
              const std::function<void(std::string_view path, std::string_view text)>& visit);

}  // namespace outboxd
