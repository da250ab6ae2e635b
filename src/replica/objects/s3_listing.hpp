#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace outboxd {

/// One page of S3's answer to ListObjectsV2 or ListObjectVersions.
struct S3Page {
  enum class Of { objects, versions };

  struct Entry {
    /// Whole, and not encoded.
    std::string key;
    std::int64_t bytes = 0;
    std::string version_id;
    bool is_latest = false;
    bool is_delete_marker = false;
  };

  std::vector<Entry> entries;
  bool is_truncated = false;
  /// The parameters that ask for the next page.
  std::map<std::string, std::string> next;

  /// Empty unless it is a whole listing of that kind: anything else must not pass for an empty bucket.
  static std::optional<S3Page> read(std::string_view document, Of kind);
};

}  // namespace outboxd
