#pragma once

#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

namespace outboxd::test {

/// The names of the files anywhere under the folder that hold these bytes. Reading a database drops this process's
/// locks on it, which no other process is there to notice.
inline std::vector<std::string> files_holding(const std::string& folder, std::string_view bytes) {
  std::vector<std::string> names;
  for (const auto& file : std::filesystem::recursive_directory_iterator(folder)) {
    std::error_code gone;
    const auto size = file.is_regular_file(gone) ? file.file_size(gone) : 0;
    std::string content(gone ? 0 : size, '\0');
    std::ifstream(file.path(), std::ios::binary).read(content.data(), std::ssize(content));
    if (content.find(bytes) != std::string::npos) names.push_back(file.path().filename());
  }
  return names;
}

}  // namespace outboxd::test
