#include "replica/objects/s3_listing.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "replica/objects/xml.hpp"

namespace outboxd {
namespace {

void decode_key(std::string& key) {
  std::ranges::replace(key, '+', ' ');
  key = percent_decode(key).value_or(key);
}

}  // namespace

std::optional<S3Page> S3Page::read(std::string_view document, Of kind) {
  const std::string_view root = kind == Of::objects ? "ListBucketResult" : "ListVersionsResult";
  S3Page page;
  Entry entry;
  bool is_listing = false;
  bool is_encoded = false;
  const bool is_whole = read_xml(document, [&](std::string_view path, std::string_view text) {
    const auto parts = split(path, '/');
    const std::string_view name = parts.back();
    is_listing = path == root;
    if (parts.size() > 1 && (parts[1] == "Contents" || parts[1] == "Version" || parts[1] == "DeleteMarker")) {
      entry.is_delete_marker = parts[1] == "DeleteMarker";
      if (parts.size() == 2) page.entries.push_back(std::exchange(entry, {}));
      if (name == "Key") entry.key = text;
      if (name == "Size") entry.bytes = parse_integer(text).value_or(0);
      if (name == "VersionId") entry.version_id = text;
      if (name == "IsLatest") entry.is_latest = text == "true";
    } else if (parts.size() == 2 && !text.empty()) {
      if (name == "IsTruncated") page.is_truncated = text == "true";
      if (name == "EncodingType") is_encoded = text == "url";
      if (name == "NextContinuationToken") page.next["continuation-token"] = text;
      if (name == "NextKeyMarker") page.next["key-marker"] = text;
      if (name == "NextVersionIdMarker") page.next["version-id-marker"] = text;
    }
  });
  if (!is_whole || !is_listing) return std::nullopt;
  if (!is_encoded) return page;
  for (Entry& each : page.entries) decode_key(each.key);
  if (const auto marker = page.next.find("key-marker"); marker != page.next.end()) decode_key(marker->second);
  return page;
}

}  // namespace outboxd
